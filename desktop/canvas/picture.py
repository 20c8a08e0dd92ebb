"""A stream as a picture: always on white, since it is bound for a page."""

import math
from pathlib import Path

from PySide6.QtCore import QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from ponkan.desktop.canvas.scene import StreamScene
from ponkan.desktop.document import Document
from ponkan.streams.errors import StreamError
from ponkan.streams.files import replacing
from ponkan.streams.language import _

_MARGIN, _SCALE, _MOST_PIXELS, _LONGEST_SIDE = 20, 2, 12e6, 16_000


def picture(document: Document, inside: str = "") -> QImage:
    """The top of a stream, or the inside of a SuperNode, as an image of bounded size."""
    scene, area = _scene(document, inside)
    width, height = area.width(), area.height()
    scale = min(
        _SCALE, math.sqrt(_MOST_PIXELS / width / height), _LONGEST_SIDE / max(width, height)
    )
    image = QImage((area.size() * scale).toSize(), QImage.Format.Format_RGB32)
    _draw(scene, area, image)
    return image


def export_picture(document: Document, path: Path, inside: str = "") -> None:
    """As PNG, SVG or PDF, by the name's ending."""
    suffix = path.suffix.lower()
    if suffix not in (".png", *_VECTOR_DEVICES):
        raise StreamError(_("A picture's name must end in .png, .svg or .pdf."))
    document.stream.refuse_data_file(path)
    with replacing(path) as temporary:
        if suffix == ".png":
            is_written = picture(document, inside).save(str(temporary))
        else:
            scene, area = _scene(document, inside)
            is_written = _draw(scene, area, _VECTOR_DEVICES[suffix](str(temporary), area.size()))
        if not is_written:
            raise OSError(_("the picture could not be saved"))


def _svg(path: str, size: QSizeF) -> QPaintDevice:
    svg = QSvgGenerator()
    svg.setFileName(path)
    svg.setSize(size.toSize())
    svg.setViewBox(QRectF(0, 0, size.width(), size.height()))
    return svg


def _pdf(path: str, size: QSizeF) -> QPaintDevice:
    pdf = QPdfWriter(path)
    pdf.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    pdf.setPageMargins(QMarginsF())
    return pdf


_VECTOR_DEVICES = {".svg": _svg, ".pdf": _pdf}


def _scene(document: Document, inside: str) -> tuple[StreamScene, QRectF]:
    scene = StreamScene(document, for_print=True)
    scene.path = [inside]
    scene.mirror_graph()
    scene.mirror_status()
    return scene, scene.itemsBoundingRect().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)


def _draw(scene: StreamScene, area: QRectF, device: QPaintDevice) -> bool:
    painter = QPainter(device)
    whole = QRectF(0, 0, device.width(), device.height())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillRect(whole, Qt.GlobalColor.white)
    scene.render(painter, whole, area)
    return painter.end()
