# The manual as a site. `make site` gathers the pages into the folder of IPSM_PAGES, and builds it.
site_name: ipsm
site_description: Soil maps with their uncertainty, from covariates and samples
docs_dir: !ENV IPSM_PAGES
# Pages then keep their places, so that the paths of pictures in HTML tags hold.
use_directory_urls: false
theme:
  name: material
  # The theme's own fonts would be fetched from another site.
  font: false
  palette: {primary: brown}
  features: [navigation.sections, search.highlight]
markdown_extensions:
  - toc: {permalink: "#"}

nav:
  - ipsm: README.md
  - Getting started:
      - docs/install.md
      - Tutorial: docs/tutorial.md
      - docs/python.md
      - docs/r.md
      - docs/qgis.md
  - Your data:
      - docs/samples.md
      - docs/profiles.md
      - docs/inputs.md
  - Making maps:
      - docs/kriging.md
      - docs/outputs.md
      - docs/validation.md
      - docs/regions.md
      - docs/decisions.md
      - docs/monitoring.md
      - docs/suggest.md
      - docs/national.md
      - docs/similarity.md
      - docs/scripts.md
  - To look up:
      - docs/options.md
      - docs/functions.md
      - docs/accuracy.md
      - docs/speed.md
      - docs/glossary.md
      - docs/references.md
      - CHANGELOG.md
  - For developers:
      - CONTRIBUTING.md
      - docs/developers/library.md
      - docs/developers/architecture.md
      - docs/developers/compiler.md
      - docs/developers/packaging.md
      - examples/foraging/README.md
