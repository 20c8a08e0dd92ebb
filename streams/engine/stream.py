"""A stream as programs use it: build or load one, change it, run it and save it."""

from __future__ import annotations

import builtins
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import xxhash

from ponkan.streams.consent import Code, agree_to
from ponkan.streams.context import Monitor
from ponkan.streams.engine import own_nodes, packed, runner, stream_file
from ponkan.streams.engine.cache import Cache
from ponkan.streams.engine.cluster import connected
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.overview import overview
from ponkan.streams.engine.plan import Memory, Step, plan
from ponkan.streams.engine.registry import (
    declared,
    model_writer,
    node_types,
    scoring_kind,
    stream_reader,
)
from ponkan.streams.engine.results import Results, RunError, Scored
from ponkan.streams.engine.scoring.route import only_model
from ponkan.streams.engine.script import as_script
from ponkan.streams.engine.state import MALFORMED
from ponkan.streams.errors import ChangedOnDisk, StreamError, blaming, detail_of, with_suggestion
from ponkan.streams.files import PathLike, digest_of, replacing, same_file, utf8, write_text
from ponkan.streams.language import _
from ponkan.streams.lazy import pd
from ponkan.streams.node import Node, is_model
from ponkan.streams.parameters import ParameterStorage, parameter
from ponkan.streams.reports.report import Report
from ponkan.streams.settings import Settings, describe_settings


class Stream:
    """A graph of nodes, with what they have learned and their cached outputs."""

    def __init__(
        self, graph: Graph | None = None, memory: Memory | None = None, path: Path | None = None
    ) -> None:
        self.graph = graph or Graph()
        self.memory = memory or Memory()
        self.path = path
        # A digest of the file as it was last read or written here.
        self.on_disk = ""
        # Another tool's file that it was converted from, and what was not carried over.
        self.imported_from: Path | None = None
        self.differences: list[str] = []
        self.cache = Cache()
        # By node, the settings that came from `add` and `set`, and so not from a stream's file.
        self._given: dict[str, dict[str, Any]] = {}
        # The nodes that came from `add`, whose code is the program's own choice.
        self._added: set[str] = set()

    @classmethod
    def load(cls, path: PathLike) -> Stream:
        """Another tool's stream, such as Modeler's, is converted, and has no `path` until saved."""
        file = Path(path).absolute()
        try:
            if reader := stream_reader(file):
                graph, memory, differences = reader.read(file)
                stream = cls(graph, memory)
                stream.imported_from, stream.differences = file, differences
                return stream
            if packed.is_packed(file):
                stream = cls(*packed.read(file), file)
                stream.on_disk = digest_of(file)
                return stream
            content = file.read_bytes()
            stream = cls(*stream_file.loads(content, file.resolve().parent), file)
        except (OSError, StreamError) as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            raise StreamError(
                _("The stream “{path}” cannot be opened. {reason}", path=str(path), reason=reason)
            ) from None
        stream.on_disk = xxhash.xxh3_128_hexdigest(content)
        return stream

    @classmethod
    def new(cls, data: PathLike | pd.DataFrame, target: str | Iterable[str]) -> Stream:
        """Source → Type → Partition → Neural Net → Analysis, for a file or a DataFrame."""
        starter = declared("STARTERS")[0]
        return starter(data, [target] if isinstance(target, str) else list(target))

    def save(self, path: PathLike | None = None) -> None:
        """With no path it goes back to its own file, unless something else has changed that."""
        file = Path(path).absolute() if path else self.path
        if file is None:
            raise StreamError(_("Say where to save the stream."))
        if stream_reader(file):
            raise StreamError(
                _(
                    "Ponkan does not write {suffix} files. End the name with .ponkan.",
                    suffix=file.suffix,
                )
            )
        self.refuse_data_file(file)
        if not path and self.is_changed_on_disk():
            raise ChangedOnDisk(
                _(
                    "“{path}” has changed on disk since it was opened, so it is not replaced.",
                    path=file,
                )
            )
        if packed.is_packed(file):
            self.pack(file)
            self.path, self.on_disk = file, digest_of(file)
            return
        self._warn_of_own_nodes()
        folder, places = file.resolve().parent, packed.set_down(self.graph, file)
        text = stream_file.dumps(self.graph, self.memory, folder, self.cache.steps, places)
        write_text(file, text)
        self.path, self.on_disk = file, xxhash.xxh3_128_hexdigest(utf8(text))

    def pack(self, path: PathLike, results: Results | None = None) -> None:
        """Write a copy as one .ponkanz file, with its data and the models trained so far.

        The reports among a run's `results` go in too, and the desktop shows them with no run.
        """
        file = Path(path).absolute()
        packed.refuse_other_suffix(file)
        self.refuse_data_file(file)
        self._warn_of_own_nodes()
        packed.write(self.graph, self.memory, file, results)

    def _warn_of_own_nodes(self) -> None:
        if own := sorted({n.type for n in self.graph.nodes.values() if own_nodes.is_own(n.type)}):
            text = _(
                "A stream file holds no code. Wherever this one is to run, define the classes of "
                "{types} and call ponkan.streams.register with each.",
                types=own,
            )
            warnings.warn(text, stacklevel=3)

    def is_changed_on_disk(self) -> bool:
        try:
            return self.path is not None and digest_of(self.path) != self.on_disk
        except OSError:
            return False

    def refuse_data_file(self, file: Path) -> None:
        """Raise if writing this file would replace data that the stream reads or exports."""
        self.graph.refuse_in_use(file)

    def add(
        self,
        type: str | builtins.type[Node[Any]],
        /,
        *,
        id: str = "",
        after: str | Iterable[str] = (),
        **settings: Any,
    ) -> str:
        """Add a node, by its type id or its class, below the given ones. Returns its id."""
        own_nodes.catch_up()
        if not isinstance(type, str):
            type = own_nodes.type_id_of(own_nodes.register(type))
        if type not in node_types():
            sentence = _("There is no node of type “{type}”.", type=type)
            raise StreamError(with_suggestion(sentence, type, node_types()))
        if id in self.graph.nodes or id in self.graph.supernodes:
            raise StreamError(_("Two nodes have the id “{id}”.", id=id))
        model = node_types()[type].settings_type
        node = Placed(id or self.graph.free_id(type), type, model.parse(_located(model, settings)))
        graph = self.graph.with_node(node)
        for source in [after] if isinstance(after, str) else after:
            graph = graph.with_link(source, node.id)
        self.graph = graph
        self._given[node.id] = {
            n: v for n, v in node.settings if n in node.settings.model_fields_set
        }
        self._added.add(node.id)
        return node.id

    def remove(self, *nodes: str) -> None:
        """Remove nodes with their links. The nodes on either side are not joined."""
        gone = {self.graph[node].id for node in nodes}
        graph = self.graph.without_nodes(gone)
        # A later node may take one of these ids, and must inherit nothing with it.
        for model in (model for model in graph.nodes.values() if model.pin):
            pin = {node: key for node, key in model.pin.items() if node not in gone}
            graph = graph.with_node(model.but(pin=pin))
        for by_node in (self._given, self.memory.latest, self.cache.steps):
            for node in gone:
                by_node.pop(node, None)
        self._added -= gone
        self.graph = graph

    def link(self, *nodes: str) -> None:
        """Link each node to the next."""
        graph = self.graph
        for source, target in pairwise(nodes):
            graph = graph.with_link(source, target)
        self.graph = graph

    def unlink(self, *nodes: str) -> None:
        """Remove the link from each node to the next."""
        graph = self.graph
        for source, target in pairwise(nodes):
            if (graph[source].id, graph[target].id) not in graph.links:
                raise StreamError(
                    _("No link leads from “{source}” to “{target}”.", source=source, target=target)
                )
            graph = graph.without_link(source, target)
        self.graph = graph

    def settings(self, node: str) -> dict[str, Any]:
        """A copy of a node's settings, as plain data."""
        self._catch_up()
        return self.graph[node].settings.model_dump(mode="json")

    def set(self, node: str, /, **settings: Any) -> None:
        """Change some of a node's settings. Each is replaced whole."""
        own_nodes.catch_up()
        placed = self.graph[node]
        located = _located(placed.kind.settings_type, settings)
        if isinstance(placed.settings, placed.kind.settings_type):
            changed = placed.settings.but(**located)
        else:
            changed = self._carried_over(placed, located)
        self.graph = self.graph.with_node(placed.but(settings=changed))
        self._given.setdefault(node, {}).update((n, v) for n, v in changed if n in settings)

    def update(self, node: str, /, **settings: Any) -> None:
        """As `set`, but a dict changes only the keys that it holds. In one, None removes a key."""
        now = dict(iter(self.graph[node].settings))
        self.set(node, **{name: _merged(now.get(name), new) for name, new in settings.items()})

    def _catch_up(self) -> None:
        """With the node classes that have been defined, or defined again, since the last call."""
        own_nodes.catch_up()
        for placed in self.graph.nodes.values():
            if not isinstance(placed.settings, placed.kind.settings_type):
                with blaming(placed.reference):
                    self.graph = self.graph.with_node(
                        placed.but(settings=self._carried_over(placed, {}))
                    )

    def _carried_over(self, placed: Placed, changes: dict[str, Any]) -> Settings:
        """For a class that is defined again. What `add` left out takes its new default."""
        model = placed.kind.settings_type
        given = set(self._given[placed.id]) if placed.id in self._added else None
        values = placed.settings.model_dump(include=given)
        return model.parse({n: v for n, v in values.items() if n in model.model_fields} | changes)

    def set_parameter(self, name: str, value: Any, storage: ParameterStorage | None = None) -> None:
        """Add or change what expressions read as '$P-name'. The value's type gives its storage."""
        changed = {name: parameter(name, value, storage)}
        self.graph = self.graph.with_parameters({**self.graph.parameters, **changed})

    def pin(self, node: str, pinned: bool = True) -> None:
        """Keep a trained model, and what was learned above it, whatever changes."""
        keys = {}
        if pinned:
            steps = self.plan()
            if not is_model(self.graph[node].kind) or steps[node].fitted is None:
                raise StreamError(_("Only a trained model can be pinned. Run the node first."))
            keys = {n: steps[n].fit_key for n in self.graph.order([node]) if steps[n].fitted}
        self.graph = self.graph.with_node(self.graph[node].but(pin=keys))

    def retrain(self, node: str) -> None:
        """Let go of a model that came from another tool, or is pinned, so that the node learns."""
        self.graph = self.graph.with_node(self.graph[node].but(pin={}, brought=""))

    def plan(self) -> dict[str, Step]:
        """Each node's schema, fitted state and error, as far as they are known without a run."""
        self._catch_up()
        return plan(self.graph, self.memory, self.cache.steps)

    def run(
        self,
        *nodes: str,
        force: bool = False,
        allow_code: bool = False,
        scheduler: str | None = None,
        monitor: Monitor | None = None,
    ) -> Results:
        """Run the given nodes, or all. If any fails, the rest still run and `RunError` follows.

        `force` lets a loaded stream replace files and tables that Ponkan did not write. With a
        Dask `scheduler`'s address, its workers share the row-by-row work on long tables.
        `allow_code` agrees to the Python files that a loaded stream runs, as they are now.
        """
        self._agree_to_code(self.graph, nodes or None, allow_code)
        self._catch_up()
        agreed = {node for node in self.graph.nodes if force or self._was_told_where(node)}
        with connected(scheduler) as cluster, own_nodes.at_work():
            results = runner.run(
                self.graph,
                self.memory,
                self.cache,
                nodes or None,
                monitor,
                self.path,
                agreed,
                cluster,
            )
        if results.errors:
            raise RunError(results)
        return results

    def _agree_to_code(self, graph: Graph, ends: Iterable[str] | None, to_all: bool) -> None:
        for path in graph.code_files(n for n in graph.order(ends) if to_all or n in self._added):
            with suppress(StreamError):  # The node tells why it cannot be read.
                agree_to(Code.read(path))

    def rename(self, node: str, id: str) -> None:
        """Give a node another id. Its links, pins and what it has learned go with it."""
        old, self.graph = self.graph[node], self.graph.with_id(node, id)
        if id != node:
            self.memory.follow(old, self.graph[id])
            self._given[id] = self._given.pop(node, {})
            self._added = {id if each == node else each for each in self._added - {id}}

    def _was_told_where(self, node: str) -> bool:
        """Whether the program itself gave the whole name of all that a node writes to."""
        settings = self.graph[node].settings
        if not (written := settings.destinations()):
            return False
        return written == settings.model_construct(**self._given.get(node, {})).destinations()

    def score(
        self,
        data: PathLike | Sequence[PathLike] | pd.DataFrame,
        output: PathLike | None = None,
        *,
        node: str | None = None,
        source: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        strict: bool = False,
        lenient: bool = False,
        allow_code: bool = False,
        scheduler: str | None = None,
        monitor: Monitor | None = None,
    ) -> Scored:
        """Score new data with the saved models. With no `output`, the rows are in `.frame`.

        `parameters`, and `settings` by node id, hold for the new rows alone. It fails if an input
        is wholly missing or unseen, unless `lenient`; and if `strict`, on any warning.
        """
        from ponkan.streams.engine.scoring.score import Request, is_in_paths, score

        self._catch_up()
        trial, names = Stream(self.graph), list(parameters or ())
        for name, value in (parameters or {}).items():
            is_own = name in self.graph.parameters or not is_in_paths(name, data, output)
            trial.set_parameter(name, value, self.parameter_storage(name) if is_own else "string")
        for id, values in (settings or {}).items():
            trial.set(id, **values)
        self._agree_to_code(trial.graph, [node] if node else None, allow_code)
        asked = Request(data, output, node, source, trial.graph, names, strict, lenient, scheduler)
        with self._doubting_the_file(), own_nodes.at_work():
            return score(self.graph, self.memory, self.path, asked, monitor or Monitor())

    def parameter_storage(self, name: str) -> ParameterStorage:
        """Raises if the stream has no such parameter, so that a misspelling is noticed."""
        if name not in self.graph.parameters:
            sentence = _("The stream has no parameter called “{name}”.", name=name)
            raise StreamError(with_suggestion(sentence, name, self.graph.parameters))
        return self.graph.parameters[name].storage

    def export(self, path: PathLike, node: str | None = None, *, script: bool = False) -> list[str]:
        """Write a trained model as .pmml, .xlsx, .py or .sql, or else the stream as a script.

        Returns what whoever uses the file should know, such as the fields that it expects.
        """
        file = Path(path).absolute()
        self.refuse_data_file(file)
        if self.path and same_file(file, self.path):
            raise StreamError(_("The export would replace the stream. Choose another name."))
        if not script:
            write = model_writer(file).write
            with self._doubting_the_file(), replacing(file) as temporary:
                return write(self, node or only_model(self.graph), temporary)
        if node or file.suffix.lower() != ".py":
            raise StreamError(_("A script holds the whole stream, and its name ends in .py."))
        write_text(file, as_script(self.graph, file.resolve().parent))
        nodes = self.graph.nodes.values()
        remarks = [
            _("The script writes to {destination} without asking.", destination=destination)
            for placed in nodes
            for destination in placed.settings.destinations()
        ]
        remarks += [
            _("The script runs “{path}” without asking.", path=path)
            for path in self.graph.code_files(self.graph.nodes)
        ]
        if any(placed.pin for placed in nodes):
            remarks.append(_("The script trains pinned models anew. Use a nugget to keep one."))
        return remarks

    def describe(self, node: str) -> Report | None:
        """What a node has learned, such as a trained model's summary."""
        steps, placed = self.plan(), self.graph[node]
        step = steps[node]
        if step.needs_fit:
            raise StreamError(_("“{node}” is not trained. Run it first.", node=placed.label))
        with self._doubting_the_file():
            return scoring_kind(placed.kind, step.state).describe(placed.settings, step.state or {})

    def __repr__(self) -> str:
        return repr(self._overview(with_picture=False))

    def _repr_html_(self) -> str:
        return self._overview(with_picture=True)._repr_html_()

    def _overview(self, with_picture: bool) -> Report:
        steps = self.plan()
        return overview(self.graph, steps, self.path, with_picture)

    @contextmanager
    def _doubting_the_file(self) -> Iterator[None]:
        """A saved model's digest shows that it is as written, but not that Ponkan wrote it."""
        try:
            yield
        except MALFORMED as error:
            if not any(fitted.from_file for fitted in self.memory.fitted.values()):
                raise
            text = _(
                "What the stream has learned cannot be used ({detail}). If its file was edited, "
                "go back to a copy or train it again; if not, this is a fault of Ponkan's.",
                detail=detail_of(error),
            )
            raise StreamError(text) from error


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(new, Mapping):
        return new
    merged = dict(iter(old) if isinstance(old, Settings) else old if isinstance(old, dict) else ())
    merged |= {key: _merged(merged.get(key), value) for key, value in new.items()}
    return {key: value for key, value in merged.items() if key not in new or value is not None}


def _located(model: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    """Paths given in code start from the working directory, as in any other call."""
    paths = {info.name for info in describe_settings(model) if info.hint.is_path}
    return {
        name: stream_file.absolute(value)
        if name in paths and value and isinstance(value, str | os.PathLike)
        else value
        for name, value in values.items()
    }
