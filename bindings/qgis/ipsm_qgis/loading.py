"""Asks QGIS to add results to the project. A map takes its style from the .qml file beside it."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingLayerPostProcessorInterface


class Untick(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if node := context.project().layerTreeRoot().findLayer(layer.id()):
            node.setItemVisibilityChecked(False)
            node.setExpanded(False)


# QGIS calls these after the algorithm has gone, so Python must keep them.
POST_PROCESSORS: list[Untick] = []


def load(context: Any, path: str, name: str, visible: bool = True) -> None:
    if context.project() is None:
        return
    details = QgsProcessingContext.LayerDetails(name, context.project(), name)
    details.forceName = True
    context.addLayerToLoadOnCompletion(path, details)
    if not visible:
        POST_PROCESSORS.append(Untick())
        context.layerToLoadOnCompletionDetails(path).setPostProcessor(POST_PROCESSORS[-1])
