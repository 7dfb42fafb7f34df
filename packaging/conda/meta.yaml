# The program and the C library for conda on Linux. docs/developers/packaging.md says how to build it.
{% set header = load_file_regex(load_file="../../src/ipsm/ipsm.h", from_recipe_dir=True,
                                regex_pattern='define IPSM_VERSION "([^"]+)"') %}

package:
  name: ipsm
  version: {{ header.group(1) }}

source:
  - git_url: ../..
    folder: ipsm
  # conda-forge has no libcsv, so the recipe compiles it from the folder that LIBCSV names.
  - path: {{ environ["LIBCSV"] }}
    folder: libcsv

build:
  number: 0
  skip: true  # [not linux]
  run_exports:
    - {{ pin_subpackage("ipsm", max_pin="x.x") }}

requirements:
  build:
    - {{ compiler("c") }}
    - {{ stdlib("c") }}
    - make
    - pkg-config
  host:
    - expat
    - jansson
    - libgdal-core >=3.6
    - libgomp
    - libiconv
    - openblas
    - opencl-headers
    # An older sqlite overwrites the library of libsqlite, which GDAL needs.
    - sqlite >=3.40
    - udunits2
    - zlib
  # The others bring their own requirements for running.
  run:
    - {{ pin_compatible("jansson") }}
    - libopenblas
    - sqlite >=3.40

test:
  commands:
    - ipsm --version
    # The system's own OpenBLAS would hide a missing requirement.
    - test -e $PREFIX/lib/libopenblas.so.0
    - ipsm predict $PREFIX/share/ipsm/data/samples/meuse/covariates --samples $PREFIX/share/ipsm/data/samples/meuse/samples.csv --target zinc --out maps
    - test -s maps/zinc_lower.tif

about:
  summary: Digital soil mapping, with maps of soil properties and classes and their uncertainty
  # The program holds libcsv, and the examples hold the Meuse data.
  license: MIT AND LGPL-2.1-or-later AND GPL-2.0-or-later
  license_file:
    - ipsm/LICENSE
    - ipsm/data/samples/meuse/COPYING
    - libcsv/COPYING.LESSER
