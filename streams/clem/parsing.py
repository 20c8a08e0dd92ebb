"""From text to a tree, or to an error that says what is wrong and where."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from ponkan.streams.clem.errors import ClemError, Span, write_instead
from ponkan.streams.clem.tokens import KEYWORDS, Token, tokens
from ponkan.streams.language import N_, _

LONGEST = 20_000
DEEPEST = 100

# Loosest first.
_LEVELS = (
    "or",
    "and",
    "= /= matches",
    "< <= > >=",
    "+ - ><",
    "* / && || << >>",
    "**",
    "div rem mod",
)
_LEVEL = {operator: level for level, written in enumerate(_LEVELS) for operator in written.split()}
_TERMINALS = dict.fromkeys(_LEVEL, "OPERATOR") | {"-": "MINUS", ",": "_COMMA"}
_TERMINALS |= {"(": "OPEN", ")": "CLOSE", "[": "OPEN_LIST", "]": "CLOSE_LIST"}
_TERMINALS |= {"if": "IF", "then": "_THEN", "elseif": "_ELSEIF", "else": "_ELSE", "endif": "ENDIF"}
_OTHERS = ("negation", "number", "text", "quoted", "name", "call", "bracketed", "items", "choice")
_INSTEAD = {"%": "rem", "^": "**", "&": "and", "|": "or", "!": "not(…)", "{": "[", ";": ","}
_MISSING = {
    "CLOSE": N_("A closing bracket “)” is missing."),
    "CLOSE_LIST": N_("A list needs its “]” here. A calculation in a list needs round brackets."),
    "_THEN": N_("“then” is missing."),
    "_ELSE": N_("“else” is missing: every “if” needs one. For no value, write “else undef”."),
    "ENDIF": N_("“endif” is missing: every “if” needs its own. “elseif” is one word."),
}


@dataclass(frozen=True)
class Tree:
    kind: str  # "chain", or one of _OTHERS
    span: Span
    parts: tuple[Tree, ...]
    # A chain's operators, or the token that anything else starts with.
    tokens: tuple[Token, ...]
    depth: int


@lru_cache(maxsize=256)
def parse(text: str) -> Tree:
    import lark

    if len(text) > LONGEST:
        problem = _("An expression may have at most {count} characters.", count=LONGEST)
        raise ClemError(problem, (LONGEST, len(text)))
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ClemError(_("This character is damaged."), (error.start, error.end)) from None
    reader, seen = _parser().parse_interactive(""), list[Token]()
    try:
        for token in tokens(text):
            if token.kind != "comment":
                seen.append(token)
                reader.feed_token(lark.Token(_terminal(token, text), token))
        seen.append(Token("end", "", (len(text.rstrip()), len(text))))
        return reader.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedToken:
        raise _unexpected(seen, text) from None


@cache
def _parser() -> Any:
    import lark

    grammar = files(__package__).joinpath("grammar.lark").read_text("utf-8")
    builders = {rule: partial(_tree, rule) for rule in _OTHERS}
    transformer = SimpleNamespace(**builders, expression=_chain)
    return lark.Lark(grammar, parser="lalr", lexer="basic", transformer=transformer)


def _chain(children: list[Any]) -> Tree:
    """Values with operators between them, split at the loosest. Each level stays flat."""
    if len(children) == 1:
        return children[0]
    levels = {at: _LEVEL[children[at].value.value] for at in range(1, len(children), 2)}
    loosest, parts, start = min(levels.values()), [], 0
    for at in (at for at, level in levels.items() if level == loosest):
        parts += [_chain(children[start:at]), children[at]]
        start = at + 1
    return _tree("chain", [*parts, _chain(children[start:])])


def _tree(kind: str, children: list[Any]) -> Tree:
    children = [child if isinstance(child, Tree) else child.value for child in children]
    parts = tuple(child for child in children if isinstance(child, Tree))
    span = (children[0].span[0], children[-1].span[1])
    depth = 1 + max((part.depth for part in parts), default=-1)
    if depth > DEEPEST:
        problem = _(
            "This is nested more than {count} levels deep. Split it over several Derive nodes.",
            count=DEEPEST,
        )
        raise ClemError(problem, span)
    return Tree(kind, span, parts, tuple(c for c in children if isinstance(c, Token)), depth)


def _terminal(token: Token, text: str) -> str:
    typed = text[slice(*token.span)]
    match token.kind:
        case "symbol" | "keyword":
            return _TERMINALS[token.value]
        case "unclosed" if token.value.startswith("/*"):
            problem = _("This comment is never closed with “*/”.")
        case "unclosed":
            problem = _("This quote is never closed. A straight quote needs a straight one.")
        case "half_number":
            problem = _("A number needs a digit on each side of its point, as in 0.5 or 1.0.")
        case "stray" if token.value == "$":
            problem = _("A name that starts with $ goes in single quotes, as in '$P-limit'.")
        case "stray" if token.value in _INSTEAD:
            problem = write_instead(typed, _INSTEAD[token.value])
        case "stray":
            problem = _("“{typed}” means nothing here. Text goes in double quotes.", typed=typed)
        case kind:
            return kind.upper()
    raise ClemError(problem, token.span)


def _unexpected(seen: list[Token], text: str) -> ClemError:
    *before, token = seen
    if not before and token.kind == "end":
        return ClemError(_("The expression is empty."), (0, 0))
    span = before[-1].span if token.kind == "end" else token.span
    typed = text[slice(*span)][:40]
    last = _terminal(before[-1], text) if before else ""
    has_value = last in ("NUMBER", "TEXT", "QUOTED", "NAME", "CLOSE", "CLOSE_LIST", "ENDIF")
    awaited = _awaited(before, text)
    is_closing = token.kind == "end" or token.value in (")", "]", "then", "else", "endif")
    miscased = (t for t in seen[-2:] if t.kind == "name" and t.value.lower() in KEYWORDS)
    if word := next(miscased, None):
        span = word.span
        problem = _("CLEM's words are in small letters: write “{word}”.", word=word.value.lower())
    elif last == "NAME" and before[-1].value == "not":
        span, problem = before[-1].span, _("“not” needs brackets, as in not(Age > 30).")
    elif any(t.kind == "text" and "”" in t.value and text[t.span[0]] == '"' for t in seen[-2:]):
        problem = _("A text before this opens with a straight quote and closes with a curly one.")
    elif not has_value and token.kind == "end":
        problem = _("A value is missing after “{typed}”.", typed=typed)
    elif not has_value:
        problem = _("A value is missing before “{typed}”.", typed=typed)
    elif awaited and (is_closing or awaited == "CLOSE_LIST"):
        problem = _(_MISSING[awaited])
    elif token.kind in ("symbol", "keyword"):
        problem = _("“{typed}” does not belong here.", typed=typed)
    else:
        problem = _("An operator or a comma is missing before “{typed}”.", typed=typed)
    return ClemError(problem, span)


def _awaited(before: list[Token], text: str) -> str:
    """What would close the innermost thing that is open."""
    opens = {"OPEN": "CLOSE", "OPEN_LIST": "CLOSE_LIST", "IF": "_THEN"}
    goes_on = {"_THEN": "_ELSE", "_ELSEIF": "_THEN", "_ELSE": "ENDIF"}
    awaited = [""]
    for name in (_terminal(token, text) for token in before):
        if name in opens:
            awaited.append(opens[name])
        elif name in goes_on:
            awaited[-1] = goes_on[name]
        elif name == awaited[-1]:
            awaited.pop()
    return awaited[-1]
