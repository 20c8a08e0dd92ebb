"""After a data file is dropped: say what it is for, and accept the offered stream."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QButtonGroup,
    QDialog,
    QFrame,
    QLabel,
    QLayout,
    QStackedWidget,
    QWidget,
)

from ponkan.desktop.dialogs.draft import DraftPlanner
from ponkan.desktop.dialogs.editors.field_types import (
    FieldTypes,
    codes_warning,
    kind_text,
    units_of,
    values_cell,
)
from ponkan.desktop.dialogs.editors.grid import Cell, Column, Grid
from ponkan.desktop.dialogs.node_dialog import NodeDialog
from ponkan.desktop.document import Document
from ponkan.desktop.widgets.icons import node_icon
from ponkan.desktop.widgets.kit import (
    Combo,
    Label,
    Message,
    button,
    card,
    choice_button,
    column,
    dialog_buttons,
    fit_on_screen,
    named,
    open_dialog,
    panel,
    row,
    set_role,
    shrinkable,
)
from ponkan.nodes.algorithms.coding.codes import SCHEME_NAMES, codes_of, scheme_of
from ponkan.nodes.modeling.training_set import target_fields
from ponkan.nodes.starter import Goal, with_starter
from ponkan.streams.engine.graph import Graph
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _, in_a_row
from ponkan.streams.schema import ROLE_NAMES, Field, Schema
from ponkan.streams.values import shown

_RULES = {
    "single": N_("A flag has two values. One output unit answers 1 or 0."),
    "binary": N_("A set has several values. Each gets a binary code across a few output units."),
    "continuous": N_("A range is a quantity. One output unit answers with a number."),
}
# Each goal's button, and what its stream does.
_GOALS: dict[Goal, tuple[str, str]] = {
    "predict": (
        N_("Predict a field"),
        N_("Click the field to predict; the others become its inputs."),
    ),
    "group": (
        N_("Group similar rows"),
        N_("K-Means finds clusters, and a table shows each row's. Its gem describes them."),
    ),
    "baskets": (
        N_("Find what goes together"),
        N_("Each row is taken as a basket. The gem lists the rules, and a web draws the pairs."),
    ),
    "look": (N_("Just look"), N_("An audit shows each field's shape, gaps and outliers.")),
}
_METHODS = {
    "auto": N_("Automatic: a few small nets, with no tuning"),
    "bp": N_("The textbook's back-propagation (BP)"),
    "perceptron": N_("The textbook's perceptron"),
}
_MOST_CODES = 4
_LONGEST_VALUE = 24


class QuickStart(QDialog):
    """Accepting adds the rest of the stream as one undo step. It runs nothing."""

    def __init__(
        self,
        document: Document,
        source_id: str,
        parent: QWidget | None = None,
        method: str = "auto",
    ) -> None:
        super().__init__(parent)
        self.target: str | None = None
        self.goal: Goal = "predict"
        self._document, self._source = document, source_id
        self._types, self.planner = FieldTypes(), DraftPlanner(document, self)
        self._open = True
        self.setWindowTitle(_("Quick start"))
        self.summary, self.message = Message(role="muted"), Message()
        self.grid = self._fields()
        self.search = self.grid.search_box()
        self.rules = {scheme: RuleCard(scheme) for scheme in ("single", "binary", "continuous")}
        self.methods = named(Combo(), _("Method"))
        for name, text in _METHODS.items():
            self.methods.addItem(_(text), name)
        self.methods.setCurrentIndex(max(self.methods.findData(method), 0))
        group = QButtonGroup(self)
        self.goals = {
            goal: choice_button(group, _(text), partial(self._aim, goal), goal == self.goal)
            for goal, (text, _does) in _GOALS.items()
        }
        self._lay_out()
        self.build.setDefault(True)

        document.changed.connect(self._follow)
        document.status_changed.connect(self._refresh)
        self.planner.progressed.connect(self._refresh)
        self._follow()
        fit_on_screen(self, QSize(920, 680))
        self.search.setFocus()

    @property
    def method(self) -> str:
        return str(self.methods.currentData())

    def accept(self) -> None:
        if self.build.isEnabled():
            graph = self._offer()
            self._close()
            self._document.edit(_("Build the stream"), graph)
            super().accept()

    def done(self, result: int) -> None:
        self._close()
        super().done(result)

    def _close(self) -> None:
        self._open = False
        self.planner.stop()

    def _fields(self) -> Grid:
        field = self._types.field
        grid = Grid(
            _("Fields"),
            [
                Column(
                    _("Target"),
                    width=2,
                    value=lambda name: name == self.target,
                    put=lambda names, _chosen: self._choose(names),
                    mark="radio",
                ),
                Column(_("Field"), Cell, share=1.6),
                Column(_("Kind"), lambda name: Cell(_kind(field(name)), "muted"), 9),
                Column(_("Values"), lambda name: values_cell(field(name)), share=1.3),
            ],
        )
        grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        grid.selection_changed.connect(lambda: self._choose(grid.selected()))
        grid.doubleClicked.connect(self.accept)
        return grid

    def _lay_out(self) -> None:
        self.build, self.skip = button(_("Build the stream"), role="primary"), button(_("Not now"))
        self.reading = button(_("File settings…"), self._edit_source)
        buttons = dialog_buttons(self, self.build, self.skip)
        heading = Label(_("How the network will answer"), "heading")
        self._net = panel(column(self.methods, heading, *self.rules.values(), None))
        middle = row((column(self.search, self.grid), 5), (self._net, 3), spacing=20)
        self._pictures = QStackedWidget()
        for goal in _GOALS:
            self._pictures.addWidget(self._picture(goal))
        title = Label(_("What do you want to do?"), "title", wrap=False)
        self.setLayout(
            column(
                column(row(title, None, *self.goals.values(), spacing=4), self.summary, spacing=4),
                (middle, 1),
                self._pictures,
                self.message,
                row(self.reading, None, buttons),
                spacing=14,
                margins=(24, 20, 24, 18),
            )
        )

    def _picture(self, goal: Goal) -> QWidget:
        """The offered nodes in a line."""
        graph = with_starter(self._document.graph, self._source, Schema(()), [], goal)
        items: list[QWidget | QLayout | None] = []
        for node in (graph[id] for id in [self._source, *self._added(graph)]):
            picture, name = QLabel(), Label(_(node.kind.title), wrap=False)
            picture.setPixmap(node_icon(node.type).pixmap(QSize(44, 44), self.devicePixelRatio()))
            for label in (picture, name):
                label.setAlignment(Qt.AlignmentFlag.AlignCenter)
                label.setMinimumWidth(96)
            items += [Label("→", "muted", wrap=False), column(picture, name, spacing=2)]
        layout = row(None, *items[1:], None, spacing=14, margins=(12, 10, 12, 10))
        return named(card(layout), _("The offered stream"))

    def _offer(self) -> Graph:
        schema = self._document.steps[self._source].schema
        targets = [self.target] if self.target is not None and self.goal == "predict" else []
        graph = self._document.graph
        return with_starter(graph, self._source, schema, targets, self.goal, self.method)

    def _aim(self, goal: Goal) -> None:
        self.goal = goal
        self._net.setVisible(goal == "predict")
        self.grid.setColumnHidden(0, goal != "predict")
        self._pictures.setCurrentIndex(list(_GOALS).index(goal))
        self._refresh()

    def _added(self, offer: Graph) -> list[str]:
        return [node for node in offer.nodes if node not in self._document.graph.nodes]

    def _choose(self, names: list[str]) -> None:
        if names and names[0] != self.target:
            self.target = names[0]
            self._refresh()

    def _follow(self) -> None:
        if self._open and self._source not in self._document.graph.nodes:
            self.reject()
        elif self._open:
            self.planner.prepare(self._source)
            self._refresh()

    def _refresh(self) -> None:
        if not self._open:
            return
        schema, types = self._document.steps[self._source].schema, self._types
        if self.target not in schema:
            self.target = None
        offer = self._offer()
        type_id = self._added(offer)[0]
        step = self.planner.plan(offer, type_id, fit=True)
        types.incoming = {field.name: field for field in schema}
        types.specs = dict(offer[type_id].settings)["fields"]
        types.profiles = step.fitted.state["profiles"] if step.fitted else {}
        types.adopt(step.schema)
        self.grid.empty_text = _("Reading the fields…") if self.planner.is_reading else ""
        self.grid.set_keys(schema.names)

        problem = self.planner.failure or step.error or self._unfit_target()
        warnings = self._warnings(codes_warning(step, types.specs))
        self.message.say(problem or warnings, "error" if problem else "warning")
        is_settled = self.target is not None if self.goal == "predict" else bool(schema.fields)
        self.build.setEnabled(is_settled and not problem)
        self._summarise(schema)
        field = None if self.target is None else types.field(self.target)
        for scheme, rule in self.rules.items():
            rule.show_target(field if field and scheme_of(field) == scheme else None)

    def _unfit_target(self) -> str:
        if self.target is None or self.goal != "predict":
            return ""
        try:
            target_fields(Schema((self._types.field(self.target),)))
        except StreamError as error:
            return str(error)
        return ""

    def _summarise(self, schema: Schema) -> None:
        name, status = self._document.graph[self._source].label, self._document.status(self._source)
        if status.rows is None:
            self.summary.say(name)
            return
        size = _(
            "{file} has {rows:row|rows} and {fields:field|fields}.",
            file=name,
            rows=status.rows,
            fields=len(schema.fields),
        )
        self.summary.say(in_a_row([size, _(_GOALS[self.goal][1])]))

    def _warnings(self, of_codes: str) -> str:
        status = self._document.status(self._source)
        of_reading = status.reason.splitlines()[:3] if status.state == "warning" else []
        return "\n".join(filter(None, [*of_reading, of_codes]))

    def _edit_source(self) -> None:
        open_dialog(NodeDialog(self._document, self._source, self))


def _kind(field: Field) -> str:
    return _(ROLE_NAMES["weight"]) if field.role == "weight" else kind_text(field)


class RuleCard(QFrame):
    """One of the three output rules, lit when it is the chosen target's."""

    def __init__(self, scheme: str) -> None:
        super().__init__()
        self.target: Field | None = None
        self.setProperty("role", "card")
        self.setAccessibleName(_(SCHEME_NAMES[scheme]))
        self._rule, self.example = Label(_(_RULES[scheme]), "muted"), Message()
        shrinkable(self.example)
        title = Label(_(SCHEME_NAMES[scheme]), "heading")
        self.setLayout(column(title, self._rule, self.example, spacing=3, margins=(13, 9, 13, 9)))

    def show_target(self, target: Field | None) -> None:
        self.target = target
        self.example.say(_example(target) if target else "")
        set_role(self, "chosen" if target else "card")


def _example(target: Field) -> str:
    """The rule at work on the target's own values."""
    if not target.is_categorical:
        return values_cell(target).text
    pairs = list(zip(codes_of(target), target.values, strict=True))
    lines = [
        f"{' '.join(map(str, code))}  =  {shown(value)[:_LONGEST_VALUE]}"
        for code, value in pairs[:_MOST_CODES]
    ]
    if len(pairs) > _MOST_CODES:
        lines[-1] = _(
            "… {count:value|values} in {units:unit|units}", count=len(pairs), units=units_of(target)
        )
    return "\n".join(lines)
