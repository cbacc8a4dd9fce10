"""Builds BPMN models that deploy on every engine.

process("claim", UserTask("review", "#clerk#north"), SendBack("again", to="review", when="${rejected}"))
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, indent, tostring

BPMN = "http://www.omg.org/spec/BPMN/20100524/MODEL"
EXTENSIONS = {"activiti": "http://activiti.org/bpmn", "flowable": "http://flowable.org/bpmn"}


@dataclass(frozen=True)
class BoundaryTimer:
    """Its path runs through `then` to an end of its own."""

    id: str
    after: str  # an ISO 8601 duration
    interrupting: bool = False
    then: Sequence["Step"] = ()


@dataclass(frozen=True)
class UserTask:
    id: str
    assignee: str | None = None
    name: str | None = None
    due: str | None = None  # an ISO 8601 duration or instant, or an expression
    candidate_groups: str | None = None
    candidate_users: str | None = None
    listener: bool = False  # an assignment listener that puts the assignee in the variable `<id>_heard`
    copies: int | None = None  # makes it multi-instance
    sequential: bool = False
    people: str | None = None  # also makes it multi-instance: a variable with a list, each of which is `person`
    until: str | None = None  # the condition that ends a multi-instance step early
    timer: BoundaryTimer | None = None
    extensions: Mapping[str, str] = field(default_factory=dict)  # elements of the vendor's, with their text


@dataclass(frozen=True)
class SubProcess:
    id: str
    steps: Sequence["Step"]
    copies: int | None = None  # makes it multi-instance
    sequential: bool = False


@dataclass(frozen=True)
class Call:
    id: str
    process: str
    variables: Sequence[str] = ()  # handed to the called process; most engines then hand over the rest too
    copies: int | None = None  # makes it multi-instance
    sequential: bool = False


@dataclass(frozen=True)
class Parallel:
    id: str
    branches: Sequence[Sequence["Step"]]


@dataclass(frozen=True)
class SendBack:
    """Returns to an earlier step when the condition holds, and otherwise goes on."""

    id: str
    to: str
    when: str


@dataclass(frozen=True)
class Wait:
    id: str
    duration: str  # ISO 8601


Step = UserTask | SubProcess | Call | Parallel | SendBack | Wait


def process(key: str, *steps: Step, name: str | None = None, vendor: str = "activiti", initiator: str = "") -> str:
    """The steps in sequence. Flowable reads Activiti's extensions too; only Flowable reads its own."""
    namespaces = {"xmlns": BPMN, f"xmlns:{vendor}": EXTENSIONS[vendor], "targetNamespace": "urn:taskwarden"}
    definitions = Element("definitions", namespaces)
    model = _Model(SubElement(definitions, "process", id=key, name=name or key, isExecutable="true"), vendor)
    model.node("startEvent", "start", **({f"{vendor}:initiator": initiator} if initiator else {}))
    model.path_to_end("start", steps, "end")
    indent(definitions)  # without white space between elements, Activiti 7 misreads a multi-instance task
    return tostring(definitions, encoding="unicode")


@dataclass
class _Model:
    process: Element
    vendor: str
    gateways: dict[str, Element] = field(default_factory=dict)
    flows: int = 0

    def node(self, tag: str, node_id: str, **attributes: str) -> Element:
        return SubElement(self.process, tag, attributes, id=node_id)

    def flow(self, source: str, target: str, when: str | None = None) -> None:
        self.flows += 1
        flow = self.node(
            "sequenceFlow", f"{self.process.attrib['id']}_flow{self.flows}", sourceRef=source, targetRef=target
        )
        if when is not None:
            SubElement(flow, "conditionExpression").text = when
        elif source in self.gateways:
            self.gateways[source].set("default", flow.attrib["id"])

    def path_to_end(self, source: str, steps: Sequence[Step], end: str) -> None:
        self.flow(self.path(source, steps), end)
        self.node("endEvent", end)

    def path(self, source: str, steps: Sequence[Step]) -> str:
        """Add the steps after `source`, and return the last node's id."""
        for step in steps:
            self.flow(source, step.id)
            source = step.id
            match step:
                case UserTask():
                    self.user_task(step)
                case SubProcess():
                    inner = _Model(self.node("subProcess", step.id), self.vendor)
                    _repeat(inner.process, step.copies, step.sequential)
                    inner.node("startEvent", f"{step.id}_start")
                    inner.path_to_end(f"{step.id}_start", step.steps, f"{step.id}_end")
                case Call():
                    call = self.node("callActivity", step.id, calledElement=step.process)
                    if step.variables:  # Activiti 7 ignores `in`, and Activiti 5 this
                        call.set(f"{self.vendor}:inheritVariables", "true")
                    extensions = SubElement(call, "extensionElements")
                    for variable in step.variables:
                        SubElement(extensions, f"{self.vendor}:in", source=variable, target=variable)
                    _repeat(call, step.copies, step.sequential)
                case SendBack():
                    self.gateways[step.id] = self.node("exclusiveGateway", step.id)
                    self.flow(step.id, step.to, step.when)
                case Wait():
                    _set_timer(self.node("intermediateCatchEvent", step.id), step.duration)
                case Parallel():
                    source = f"{step.id}_join"
                    self.node("parallelGateway", step.id)
                    self.node("parallelGateway", source)
                    for branch in step.branches:
                        self.flow(self.path(step.id, branch), source)
        return source

    def user_task(self, step: UserTask) -> None:
        task = self.node("userTask", step.id, name=step.name or step.id)
        extended = {
            "assignee": step.assignee,
            "dueDate": step.due,
            "candidateGroups": step.candidate_groups,
            "candidateUsers": step.candidate_users,
        }
        task.attrib |= {f"{self.vendor}:{name}": value for name, value in extended.items() if value}
        extensions = SubElement(task, "extensionElements") if step.extensions or step.listener else task
        for name, text in step.extensions.items():
            SubElement(extensions, f"{self.vendor}:{name}").text = text
        if step.listener:
            heard = f"${{task.setVariable('{step.id}_heard', task.assignee)}}"
            SubElement(extensions, f"{self.vendor}:taskListener", event="assignment", expression=heard)
        loop = _repeat(task, step.copies, step.sequential)
        if step.people:
            each = {f"{self.vendor}:collection": step.people, f"{self.vendor}:elementVariable": "person"}
            loop = SubElement(task, "multiInstanceLoopCharacteristics", each, isSequential=_flag(step.sequential))
        if loop is not None and step.until:
            SubElement(loop, "completionCondition").text = step.until
        if timer := step.timer:
            event = self.node(
                "boundaryEvent", timer.id, attachedToRef=step.id, cancelActivity=_flag(timer.interrupting)
            )
            _set_timer(event, timer.after)
            self.path_to_end(timer.id, timer.then, f"{timer.id}_end")


def _repeat(activity: Element, copies: int | None, sequential: bool) -> Element | None:
    if copies is None:
        return None
    loop = SubElement(activity, "multiInstanceLoopCharacteristics", isSequential=_flag(sequential))
    SubElement(loop, "loopCardinality").text = str(copies)
    return loop


def _set_timer(event: Element, duration: str) -> None:
    SubElement(SubElement(event, "timerEventDefinition"), "timeDuration").text = duration


def _flag(value: bool) -> str:
    return str(value).lower()
