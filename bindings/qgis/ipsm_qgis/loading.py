"""Asks QGIS to add results to the project. A map takes its style from the .qml file beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingLayerPostProcessorInterface


class Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Path, visible: bool) -> None:
        super().__init__()
        self.style, self.visible = style, visible

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        # Processing opens its results without the style that QGIS would otherwise find.
        if self.style.exists():
            layer.loadNamedStyle(str(self.style))
            layer.triggerRepaint()
        node = context.project().layerTreeRoot().findLayer(layer.id())
        if node is not None and not self.visible:
            node.setItemVisibilityChecked(False)
            node.setExpanded(False)


# QGIS calls these after the algorithm has gone, so Python must keep them.
STYLERS: list[Styler] = []


def load(context: Any, path: str, name: str, visible: bool = True) -> None:
    if context.project() is None:
        return
    details = QgsProcessingContext.LayerDetails(name, context.project(), name)
    details.forceName = True
    context.addLayerToLoadOnCompletion(path, details)
    styler = Styler(Path(path).with_suffix(".qml"), visible)
    STYLERS.append(styler)
    context.layerToLoadOnCompletionDetails(path).setPostProcessor(styler)
