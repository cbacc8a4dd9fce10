"""Reads a process from BPMN, as Flowable, Activiti and their designers write it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from taskwarden.model.processes import Process, Step

_SCOPES = ("subProcess", "transaction", "adHocSubProcess")
_CHOICES = ("exclusiveGateway", "eventBasedGateway")
_NO_NODES = ("sequenceFlow", "association", "textAnnotation", "laneSet", "dataObject")
_YUDAO_START_STEP, _YUDAO_START_USER = "StartUserNode", "36"
_LIST_ITEM = re.compile(r"(?:[$#]\{[^}]*\}|[^,])+")
_OWNER = re.compile(r"(user|group)\((.*)\)")

_DONE, _SHARE = "nrOfCompletedInstances", "nrOfCompletedInstances/nrOfInstances"
_MET_BY_THE_FIRST = {
    "true",
    *(f"{_DONE}{test}" for test in (">0", ">=1", "==1", "!=0", "gt0", "ge1", "eq1", "ne0")),
    *(f"{test}{_DONE}" for test in ("0<", "1<=", "1==", "0!=")),
    *(f"{_SHARE}{test}" for test in (">0", ">=0", "gt0", "ge0")),
}


def read_process(model: bytes | str, key: str) -> Process:
    """One file can hold several processes."""
    try:
        definitions = _parse(model)
    except (expat.ExpatError, ValueError, LookupError):
        return Process(key, unreadable="cannot be read")
    process = next((found for found in definitions.findall("process") if found.get("id") == key), None)
    if process is None:
        return Process(key, unreadable="is not in its model's file")
    elements = list(_elements(process))
    nodes = [element for element, _, _ in elements if element.tag not in _NO_NODES]
    following = _following(elements)
    return Process(
        key,
        process.get("name", ""),
        {e.attrib["id"]: _step(e, in_copies) for e, _, in_copies in elements if e.tag == "userTask"},
        tuple(name for node in nodes if node.tag == "startEvent" and (name := node.get("initiator"))),
        following,
        tuple(node.attrib["id"] for node in nodes if node.find("timerEventDefinition") is not None),
        any(len(following[node.attrib["id"]]) > 1 and node.tag not in _CHOICES for node in nodes),
        tuple(node.attrib["id"] for node in nodes if node.tag == "parallelGateway"),
    )


def _parse(model: bytes | str) -> Element:
    """Names lose their prefixes, which modellers choose freely."""
    builder, parser, declared = TreeBuilder(), expat.ParserCreate(), []

    def start(name: str, attributes: dict[str, str]) -> None:
        builder.start(_local(name), {_local(attribute): value for attribute, value in attributes.items()})

    def refuse_entity(*declaration: object) -> None:
        raise expat.ExpatError("entities are not expanded")

    parser.XmlDeclHandler = lambda version, encoding, standalone: declared.append(encoding)
    parser.EntityDeclHandler = refuse_entity
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: builder.end(_local(name))
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(model, True)
    except ValueError:  # expat decodes no multi-byte encoding, such as GBK
        if isinstance(model, str):
            raise
        return _parse(model.decode(declared[0] or "utf-8"))
    return builder.close()


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _elements(process: Element) -> Iterator[tuple[Element, Element, bool]]:
    """Each with the scope that it lies in, and whether a multi-instance subprocess is around it."""
    scopes = [(process, False)]
    while scopes:
        scope, in_copies = scopes.pop()
        for element in scope.iterfind("*[@id]"):
            yield element, scope, in_copies
            if element.tag in _SCOPES:
                scopes.append((element, in_copies or element.find("multiInstanceLoopCharacteristics") is not None))


def _following(elements: list[tuple[Element, Element, bool]]) -> dict[str, tuple[str, ...]]:
    """A subprocess leads to its start. What comes after it follows its end, an element that only we add."""
    ends = {e.attrib["id"]: f"{e.attrib['id']} end" for e, _, _ in elements if e.tag in _SCOPES}
    following: defaultdict[str, list[str]] = defaultdict(list)
    for element, scope, _ in elements:
        if element.tag == "sequenceFlow":
            source = element.get("sourceRef", "")
            following[ends.get(source, source)].append(element.get("targetRef", ""))
        elif element.tag == "startEvent" and scope.tag in _SCOPES:
            following[scope.attrib["id"]].append(element.attrib["id"])
    for element, scope, _ in elements:
        if element.tag not in _NO_NODES:
            own = element.attrib["id"]
            following.setdefault(own, [])
            if not (onward := following[ends.get(own, own)]) and scope.tag in _SCOPES:
                onward.append(ends[scope.attrib["id"]])
    for element, _, _ in elements:
        if element.tag == "boundaryEvent":
            following[element.get("attachedToRef", "")].append(element.attrib["id"])
    return {element: tuple(targets) for element, targets in following.items()}


def _step(task: Element, in_copies: bool) -> Step:
    loop = task.find("multiInstanceLoopCharacteristics")
    assignee = task.get("assignee") or task.findtext("humanPerformer//formalExpression") or ""
    people = {"group": _listed(task.get("candidateGroups")), "user": _listed(task.get("candidateUsers"))}
    for expression in task.iterfind("potentialOwner//formalExpression"):
        for owner in _listed(expression.text):
            kind, name = found.groups() if (found := _OWNER.fullmatch(owner)) else ("group", owner)
            people[kind].append(name.strip())
    count = (task.findtext("multiInstanceLoopCharacteristics/loopCardinality") or "").strip()
    events = {listener.get("event") for listener in task.iter("taskListener")}
    strategy = (task.get("candidateStrategy") or task.findtext("extensionElements/candidateStrategy") or "").strip()
    return Step(
        task.attrib["id"],
        task.get("name", ""),
        assignee.strip() or None,
        tuple(people["group"]),
        tuple(people["user"]),
        has_copies=in_copies or loop is not None,
        copies=int(count) if re.fullmatch("[0-9]{1,9}", count) else 1,
        any_one_signs=loop is not None and _first_completion_meets(loop.findtext("completionCondition") or ""),
        for_starter=task.attrib["id"] == _YUDAO_START_STEP or strategy == _YUDAO_START_USER,
        chosen_by_application=bool(strategy) or "create" in events,
        listened=not events.isdisjoint(("assignment", "all")),
    )


def _listed(text: str | None) -> list[str]:
    return [name for item in _LIST_ITEM.findall(text or "") if (name := item.strip())]


def _first_completion_meets(condition: str) -> bool:
    """Only for the forms that leave no doubt."""
    found = re.fullmatch(r"[$#]\{([^?'\"]*)\}", "".join(re.sub(r"\bor\b", "||", condition).split()))
    if not found:
        return False
    flat = re.sub(r"(?<![\w!])\(([^()|&]*)\)", r"\1", found[1])
    return "(" not in flat and not _MET_BY_THE_FIRST.isdisjoint(flat.split("||"))
