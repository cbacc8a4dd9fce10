"""Random approvals: the models, what people do in them, and what Taskwarden hears of it."""

import asyncio
import json
import random
from datetime import timedelta
from itertools import count

from stack.bpmn import Call, Parallel, SendBack, SubProcess, UserTask
from taskwarden.plugin import Department, Person, Pool
from tests.approvals.checker import Account, Task
from tests.fixtures.daemon import event

SECOND, DEADLINE = timedelta(seconds=1), timedelta(hours=4)
PARENTS = {"north": "city", "city": None}
SHAPES = ("parallel", "sequential", "any one", "subprocess", "call", "branches")
SETTINGS = """
[[routes]]
match = {{ group = ["clerk", "chief"] }}
department = "north"

[[pools]]
same_person_again = {again}

[[policies]]
deadline = "PT4H"
steps = [{{ at = "due", do = "escalate", to = "{first}" }}, {{ at = "due+PT4H", do = "escalate" }}]
"""
OPEN_TASKS = """
with recursive up as (
    select id_ as task, execution_id_ as execution from act_ru_task
    union all select task, parent_id_ from up join act_ru_execution on id_ = execution)
select t.id_, t.task_def_key_, t.proc_inst_id_, t.assignee_, call.act_id_ as call,
       coalesce(call.proc_inst_id_, t.proc_inst_id_) as root,
       (select max(long_) from up join act_ru_variable on execution_id_ = execution
        where task = t.id_ and name_ = 'loopCounter') as number
from act_ru_task t join act_ru_execution i on i.id_ = t.proc_inst_id_
left join act_ru_execution call on call.id_ = i.super_exec_
order by t.task_def_key_, number
"""


class History:
    """`engine` has deploy_steps, start_case, set_assignee, sign and migrate; for added signers, those of Flowable."""

    def __init__(self, seed, engine, acts, *, marks_losers=True):
        self.chance = chance = random.Random(seed)
        self.seed, self.engine, self.acts = seed, engine, acts
        self.lost = "outrun" if marks_losers else "completed"
        clerks = ["ALind", "BOtto", "CNg", "kim", "Kim"][: chance.randint(3, 5)]
        pools = {person: {("clerk", "north")} for person in clerks}
        pools |= {"Head": {("chief", "north")}, "Mayor": {("chief", "city")}, "Vera": {("clerk", "city")}}
        pools[chance.choice(clerks)].add(("chief", "north"))
        pools["Out"] = set()
        self.account = Account(pools, PARENTS)
        self.directory = {
            "people": [
                Person(person, departments=("north",), pools=tuple(Pool(*pool) for pool in sorted(own)))
                for person, own in pools.items()
            ],
            "departments": [Department("north", parent="city", head="Head"), Department("city", head="Mayor")],
        }
        self.settings = SETTINGS.format(again=json.dumps(seed % 2 == 1), first=chance.choice(["manager", "#chief"]))
        self.steps, self.blocks, self.models = {}, {}, []  # a block is the multi-instance activity around a step
        self.instances, self.written, self.added = {}, {}, {}
        self.events, self.numbers, self.checked, self.log = [], count(1), 0, []

    def user_task(self, name, block=None, **options):
        role = self.chance.choice(["clerk", "clerk", "clerk", "chief"])
        given = self.chance.choice([{"assignee": f"#{role}#north"}, {"candidate_groups": role}])
        step = UserTask(f"{name}{next(self.numbers)}", **given | options)
        self.steps[step.id], self.blocks[step.id] = step, block or (step.copies and step.id)
        return step

    def send_back(self, to):
        return SendBack(f"again{next(self.numbers)}", to.id, "${back}")

    async def shape(self, kind):
        chance, copies = self.chance, self.chance.randint(2, 3)
        if kind == "subprocess":
            name = f"each{next(self.numbers)}"
            draft, check = self.user_task("draft", name), self.user_task("check", name)
            return [SubProcess(name, [draft, check, self.send_back(draft)], 2, sequential=chance.random() < 0.3)]
        if kind == "call":
            called = f"called{next(self.numbers)}"
            await self.engine.deploy_steps(called, [self.user_task("review", copies=chance.choice([None, None, 2]))])
            calls = [Call(f"call{next(self.numbers)}", called) for _ in range(chance.randint(1, 2))]
            return [calls[0], self.user_task("between"), *calls[1:]][: 2 * len(calls) - 1]
        if kind == "branches":
            return [Parallel(f"fork{next(self.numbers)}", [[self.user_task("left")], [self.user_task("right")]])]
        if kind == "any one":
            return [self.user_task("either", copies=copies, until="${nrOfCompletedInstances > 0}")]
        return [self.user_task("sign", copies=copies, sequential=kind == "sequential")]

    async def deploy(self, kind):
        chance, key = self.chance, f"claim{next(self.numbers)}"
        steps = await self.shape(kind)
        if chance.random() < 0.3:
            steps += await self.shape(chance.choice(SHAPES))
        first = chance.choice([None, {}, {"assignee": "${initiator}", "candidate_groups": None}])
        if first is not None:
            steps.insert(0, self.user_task("file", **first))
        # A step of its own before the way back, so that one round never runs into the next.
        steps += [self.user_task("approve"), self.send_back(steps[0])]
        await self.engine.deploy_steps(key, steps)
        self.models.append(key)

    def anyone(self, but=()):
        """As a sign-in may spell them."""
        person = self.chance.choice([person for person in self.account.pools if person not in but])
        return person if person.lower() == "kim" else self.chance.choice([person, person.lower(), person.upper()])

    def announce(self, task, kind):
        body = event(task.id, kind, rootProcessInstanceId=task.case, assignee=self.written.get(task))
        self.events += [(task, body)] * self.chance.choice([0, 1, 1, 2])

    async def observe(self, case, signed=None):
        """Enter the tasks that the engine has ended and begun."""
        rows = {row["id_"]: row for row in await self.pool.fetch(OPEN_TASKS) if row["root"] == case}
        before = [task for task in self.account.of_case(case) if not task.ending or task is signed]
        rounds = {(task.step[:-1], self.blocks[task.step[-1]]): task.round for task in before}
        for task in before:
            if task.id not in rows and task is not signed:
                migrated = not signed and self.steps[task.step[-1]].copies
                task.ending = self.lost if task.any_one else "replaced" if migrated else "cancelled"
                self.announce(task, "TASK_CANCELLED")
        for row in rows.values():
            if row["id_"] in self.account.tasks:
                continue
            step, path = self.steps[row["task_def_key_"]], (row["call"],) if row["call"] else ()
            task = Task(row["id_"], case, (*path, step.id), any_one=bool(step.until))
            if block := self.blocks[step.id]:
                task.round = rounds.setdefault((path, block), next(self.numbers))
                task.copy = task.id if step.copies else row["number"]
            if step.assignee == "${initiator}":
                task.for_applicant, task.holder = True, self.account.starters[case]
            else:
                task.routed = not step.assignee
                task.pool = (step.candidate_groups, "north") if task.routed else tuple(step.assignee.split("#")[1:])
            self.account.tasks[task.id], self.instances[task] = task, row["proc_inst_id_"]
            self.written[task] = row["assignee_"]
            self.announce(task, "TASK_CREATED")
        self.account.note(case)

    async def start(self, _=None):
        starter = self.anyone() if self.chance.random() < 0.5 else "Out"
        case = await self.engine.start_case(self.models[len(self.account.starters) % len(self.models)], starter)
        self.account.started(case, starter)
        await self.observe(case)

    async def claim(self, task):
        if task.for_applicant or task.parent or self.account.subtasks(task):
            return
        self.written[task] = person = self.anyone()
        await self.engine.set_assignee(task.id, person)
        task.holder = self.account.person(person)
        self.announce(task, "TASK_ASSIGNED")
        self.account.note(task.case)

    async def complete(self, task):
        account, chance = self.account, self.chance
        if account.is_parked(task):
            return
        if waiting := account.subtasks(task):  # signed, but it stays open until the signer after it has signed too
            await self.hand_to_owner(waiting[0])
            return
        if not task.holder and chance.random() < 0.6:
            await self.claim(task)
        user, named = self.written[task], "name" in self.acts and chance.random() < 0.5
        if not task.holder or (named and not task.for_applicant and not task.parent and chance.random() < 0.2):
            user = self.anyone()
        if named:
            task.completer = account.person(user)
        elif not task.holder:
            task.unnamed = account.person(user)
            account.tally["unnamed"] += 1
        await self.sign(task, user, named)
        if task.parent and self.added[task] == "before":
            await self.hand_to_owner(task.parent)
        elif task.parent:
            await self.sign(task.parent, self.written[task.parent], named=False)

    async def sign(self, task, user, named):
        self.account.note(task.case)
        await self.engine.sign(task.id, self.instances[task], user, named=named, back=self.chance.random() < 0.55)
        task.ending = "completed"
        self.announce(task, "TASK_COMPLETED")
        await self.observe(task.case, signed=task)

    async def hand_to_owner(self, task):
        self.written[task] = (await self.engine.task(task.id))["owner_"]
        await self.engine.change(task.id, assignee_=self.written[task], delegation_="RESOLVED")
        await self.pool.execute("update act_ru_task set scope_type_ = null where id_ = $1", task.id)
        task.holder = task.owner
        self.announce(task, "TASK_ASSIGNED")
        self.account.note(task.case)

    async def add_signer(self, task):
        if not task.holder or task.owner or task.parent or task.for_applicant or self.account.subtasks(task):
            return
        when, person = self.chance.choice(["before", "after"]), self.anyone(but=[task.holder])
        added = await self.engine.add_signer(task.id, person, when)
        child = Task(added, task.case, task.step, task.round, task.copy, task.any_one, parent=task)
        if when == "before":
            child.holder, task.owner, task.holder = self.account.person(person), task.holder, None
            self.written[child], self.written[task] = person, None
        else:
            child.owner = self.account.person(person)
        self.account.tasks[added], self.instances[child], self.added[child] = child, self.instances[task], when
        self.account.tally[f"added {when}"] += 1
        self.announce(child, "TASK_CREATED")
        self.announce(task, "TASK_UPDATED")
        self.account.note(task.case)

    async def migrate(self, task):
        if self.instances[task] == task.case:
            await self.engine.migrate(task.case)
            await self.observe(task.case)
            self.account.tally["migrated"] += 1

    async def clean(self, _):
        """History is cleaned long after the next sweep. It takes the called instances that have ended."""
        query = "select id_ from act_hi_procinst where end_time_ is not null and super_process_instance_id_ is not null"
        if ended := [instance for (instance,) in await self.pool.fetch(query)]:
            await self.catch_up()
            for table in ("identitylink", "actinst", "taskinst", "procinst"):
                await self.pool.execute(f"delete from act_hi_{table} where proc_inst_id_ = any($1)", ended)
            for task, instance in self.instances.items():
                if instance in ended:
                    task.cleaned = True
                    self.account.note(task.case)
            self.account.tally["cleaned"] += 1

    async def rumour(self, task):
        body = event(f"never-{next(self.numbers)}", "TASK_COMPLETED", rootProcessInstanceId=task.case, assignee="CNg")
        self.events.append((None, body))

    async def be_late(self, _):
        await self.catch_up()
        await self.wait(DEADLINE)

    async def wait(self, time):
        await self.chance.choice(self.replicas).advance(time)
        await self.check_assignments()

    async def deliver(self):
        chance, events = self.chance, self.events
        chance.shuffle(events)
        shares = [chance.sample(events, chance.randint(0, len(events))) for _ in self.replicas]
        await asyncio.gather(
            *(replica.send(*(body for _, body in share)) for replica, share in zip(self.replicas, shares, strict=True))
        )
        for share in shares:
            for task, _ in share:
                if task and not task.cleaned:
                    task.seen, task.watched = True, task.watched or not task.ending
        self.log.append(f"deliver {[task for share in shares for task, _ in share]}")
        del events[: chance.randint(len(events) // 2, len(events))]  # the rest come again, or late
        await self.check_assignments()

    async def catch_up(self):
        self.log.append("sweep")
        await self.chance.choice(self.replicas).worker.sweep.once()
        await self.wait(SECOND)
        for task in self.account.open():
            task.seen = task.watched = True
        self.account.check_waiting()
        rows = await self.pool.fetch("select task_id, person from taskwarden.breach")
        self.account.check_breaches([tuple(row) for row in rows])

    async def check_assignments(self):
        query = "select * from taskwarden.audit where action = 'assign' order by serial, position offset $1"
        for entry in await self.pool.fetch(query, self.checked):
            task, self.checked = self.account.tasks[entry["task_id"]], self.checked + 1
            self.log.append(f"{entry['handler']} {task} to {entry['became']}")
            self.account.check_given(task, entry["became"], escalated=entry["handler"] == "escalate")
            self.written[task] = entry["became"]
        # The audit could be silent about a change.
        held = dict(await self.pool.fetch("select id_, assignee_ from act_ru_task"))
        assert held == {task.id: self.written.get(task) for task in self.account.open()}
        trail = await self.pool.fetch("select task_id_ from act_hi_identitylink where user_id_ like '#%'")
        pooled = {task for (task,) in trail} | {task for task, name in held.items() if name and name[0] == "#"}
        assert not [task for task in self.account.tasks.values() if task.routed and task.id in pooled]

    async def run(self, replicas, *, length, cases=2):
        chance, self.replicas, self.pool = self.chance, replicas, replicas[0].pool
        for number in range(cases):
            await self.deploy(SHAPES[(self.seed * cases + number) % len(SHAPES)])
        acts = [act for act in self.acts if act != "name"]
        try:
            for _ in range(length):
                await self.wait(SECOND)
                await self.engine.set_clock(replicas[0].clock.now())
                tasks = self.account.open()
                if len({task.case for task in tasks}) < cases:
                    await self.start()
                else:
                    act, task = chance.choice(acts), chance.choice(tasks)
                    self.log.append(f"{act} {task}")
                    await getattr(self, act)(task)
                    self.log[-1] += f" -> {task}"
                if (luck := chance.random()) < 0.4:
                    await self.deliver()
                elif luck < 0.7:
                    await self.catch_up()
            await self.catch_up()
        except AssertionError:
            print(*self.log, sep="\n")
            raise
        assert await replicas[0].rows("dead_letter") == []
