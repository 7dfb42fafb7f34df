"""The values of one run's parameters, as texts and files that the program can read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsVectorFileWriter,
)


def raster_path(layer: Any) -> str:
    if layer.providerType() != "gdal":
        raise QgsProcessingException(f"{layer.name()} is not a file. Export it as a GeoTIFF first.")
    return str(layer.source())


class Values:
    def __init__(self, algorithm: Any, parameters: dict[str, Any], context: Any) -> None:
        self.algorithm, self.parameters, self.context = algorithm, parameters, context

    def _get(self, kind: str, key: str) -> Any:
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, key, self.context)

    def _unreadable(self, key: str) -> Any:
        return QgsProcessingException(self.algorithm.invalidSourceError(self.parameters, key))

    def has(self, key: str) -> bool:
        return self.parameters.get(key) not in (None, NULL, "", [])

    def flag(self, key: str) -> bool:
        return bool(self._get("Boolean", key))

    def number(self, key: str) -> float:
        return float(self._get("Double", key))

    def text(self, key: str) -> str:
        return str(self._get("String", key))

    def fields(self, key: str) -> list[str]:
        return list(self._get("Fields", key))

    def choices(self, key: str) -> list[str]:
        given = self.parameters[key]
        return [str(each) for each in given] if isinstance(given, list) else [self.text(key)]

    def crs(self, key: str) -> list[str]:
        crs = self._get("Crs", key)
        form = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
        return [crs.toWkt(form)] if crs.isValid() else []

    def output(self, key: str) -> str:
        kind = self.algorithm.parameterDefinition(key).type()
        is_layer = kind in ("rasterDestination", "vectorDestination")
        return str(self._get("OutputLayer" if is_layer else "FileOutput", key))

    def rasters(self, key: str) -> list[Any]:
        return list(self._get("LayerList", key)) if self.has(key) else []

    def layer_names(self, key: str) -> list[str]:
        """The names that the program gives to the chosen rasters."""
        for layer in self.rasters(key):
            if layer.bandCount() > 1:
                raise QgsProcessingException(
                    f"{layer.name()} has several bands. Name those that are classes under "
                    "Advanced Parameters > Categorical bands."
                )
        return [Path(raster_path(layer)).stem for layer in self.rasters(key)]

    def layer(self, key: str) -> str:
        layer = self._get("Layer", key)
        if layer is None:
            raise self._unreadable(key)
        return raster_path(layer) if isinstance(layer, QgsRasterLayer) else self._copy(layer, key)

    def features(self, key: str) -> str:
        source = self._get("Source", key)
        if source is None:
            raise self._unreadable(key)
        return self._copy(source.materialize(QgsFeatureRequest()), key)

    def _copy(self, layer: Any, key: str) -> str:
        """A copy holds what the user sees: filters, selections, joins and unsaved edits."""
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.fileEncoding = "UTF-8"
        options.driverName, ending = ("FlatGeobuf", "fgb") if layer.isSpatial() else ("CSV", "csv")
        # A spatial index would change the order of the rows.
        options.layerOptions = ["SPATIAL_INDEX=NO"] if layer.isSpatial() else []
        path = str(QgsProcessingUtils.generateTempFilename(f"{key.lower()}.{ending}"))
        status, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
            layer, path, self.context.transformContext(), options
        )
        if status != QgsVectorFileWriter.WriterError.NoError:
            raise QgsProcessingException(f"{layer.name()} cannot be handed to ipsm: {message}")
        return path
