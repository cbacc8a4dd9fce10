"""What is read from a process model."""

import pytest

from stack.bpmn import BoundaryTimer, Parallel, SendBack, SubProcess, UserTask, process
from taskwarden.model.bpmn import read_process


def read(*steps):
    return read_process(process("claim", *steps), "claim")


@pytest.mark.parametrize(
    ("condition", "any_one"),
    [
        ("${nrOfCompletedInstances > 0}", True),
        ("\n  ${ nrOfCompletedInstances >= 1 }\n", True),
        ("#{nrOfCompletedInstances == 1}", True),
        ("${nrOfCompletedInstances gt 0}", True),
        ("${(nrOfCompletedInstances/nrOfInstances) > 0}", True),
        ("${rejected || nrOfCompletedInstances > 0}", True),
        ("${nrOfCompletedInstances > 0 && approved}", False),
        ("${(a || nrOfCompletedInstances > 0) && b}", False),
        ("${!(nrOfCompletedInstances > 0)}", False),
        ("${a ? b : c || nrOfCompletedInstances > 0}", False),
        ("${nrOfCompletedInstances > 1}", False),
        ("${nrOfCompletedInstances >= 10}", False),
        ("${nrOfCompletedInstances/nrOfInstances > 0.5}", False),
        ("${nrOfCompletedInstances >= nrOfInstances}", False),
        ("${votes.enough(execution)}", False),
        (None, False),
    ],
)
def test_any_one_may_sign_only_where_that_is_sure(condition, any_one):
    assert read(UserTask("sign", copies=3, until=condition)).steps["sign"].any_one_signs is any_one


def test_people_in_the_standards_own_elements_and_in_lists():
    expression = "<resourceAssignmentExpression><formalExpression>{}</formalExpression></resourceAssignmentExpression>"
    model = read_process(
        f"""<b:definitions><b:process id="claim">
              <b:userTask id="a"><humanPerformer>{expression.format("p1")}</humanPerformer></b:userTask>
              <b:userTask id="b">
                <potentialOwner>{expression.format("user(p1), group(hr), it")}</potentialOwner>
              </b:userTask>
              <b:userTask id="c" x:candidateGroups="hr , ${{find(a, b)}}" x:candidateStrategy="36"/>
            </b:process></b:definitions>""",
        "claim",
    )
    a, b, c = model.steps.values()
    assert (a.assignee, b.users, b.groups) == ("p1", ("p1",), ("hr", "it"))
    assert (c.groups, c.for_starter) == (("hr", "${find(a, b)}"), True)


def test_which_steps_come_before_and_after():
    late = BoundaryTimer("late", "PT1H", then=[UserTask("chase")])
    model = read(UserTask("a"), SubProcess("sub", [UserTask("b"), UserTask("c", timer=late)], copies=2), UserTask("d"))
    assert {step.id for step in model.steps_after("b")} == {"c", "chase", "d"}
    assert model.steps_on_the_way_to({"c"}) == {"a", "b"}
    assert {step.id for step in model.steps.values() if step.has_copies} == {"b", "c", "chase"}


def test_one_case_passes_all_parallel_steps_but_one_way_of_a_choice():
    late = BoundaryTimer("late", "PT1H", interrupting=True, then=[UserTask("chase")])
    both = Parallel("both", [[UserTask("b")], [UserTask("c")]])
    model = read(UserTask("a", timer=late), both, SendBack("again", "a", "${back}"), UserTask("d"))
    assert sorted(model.heaviest_run(dict.fromkeys(model.steps, 1))) == ["a", "b", "c", "d"]


def test_deep_nesting_is_read_without_recursion():
    nested = "".join(f'<subProcess id="s{n}">' for n in range(3000)) + '<userTask id="a"/>' + "</subProcess>" * 3000
    assert list(read_process(f'<d><process id="claim">{nested}</process></d>', "claim").steps) == ["a"]
