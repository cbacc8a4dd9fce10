"""Runs models on the simulated engine, with executions laid out as Flowable's are. Its calls are the real client's."""

import random
from dataclasses import dataclass
from functools import partial

from stack.bpmn import Call, Parallel, SendBack, SubProcess, UserTask, process
from taskwarden.demo.engine import SimulatedEngine


@dataclass
class Round:
    step: UserTask | SubProcess
    token: dict  # the execution that goes on afterwards
    then: object
    root: dict | None = None
    done: int = 0


@dataclass
class Open:
    step: UserTask
    token: dict
    then: object
    round: Round | None = None
    in_copy: bool = False


class Flowable(SimulatedEngine):
    def __init__(self, engine, seed):
        super().__init__(engine.pool, engine.zone, engine.now)
        self.models, self.open, self.versions = {}, {}, 1
        self.starters, self.back = {}, False
        self.chance = random.Random(seed)

    def _new_id(self):
        """Seeded, as ids decide the order in which tasks are given out."""
        return self.chance.randbytes(16).hex()

    async def deploy_steps(self, key, steps):
        self.models[key] = steps
        await self.deploy(key, process(key, *steps, initiator="initiator"))

    async def start_case(self, key, starter):
        instance = await self.start(key, starter=starter, variables={"initiator": starter})
        self.starters[instance] = starter
        async with self._command() as self.sql:
            token = await self.sql.branch(instance, "start")
            await self._run(self.models[key], 0, token, partial(self._finish, instance))
        return instance

    async def _finish(self, instance):
        await self.sql.end_instance(instance)

    async def set_clock(self, now):
        """It shares Taskwarden's."""

    async def set_assignee(self, task, person):
        await self.change(task, assignee_=person)

    async def change(self, task, **columns):
        async with self._command() as sql:
            # Steps share an execution here, so the activity is found by its task.
            await sql.change_task(await sql.active_task(task) | {"execution_id_": None}, **columns)
            if "assignee_" in columns:
                await self._change_activity(sql, task, assignee_=columns["assignee_"])

    async def sign(self, task, instance, user, *, named, back):
        self.back = back
        async with self._command() as self.sql:
            links = await self.sql.select("act_ru_identitylink", "proc_inst_id_", instance)
            if not any(link["user_id_"] == user for link in links):
                await self.sql.link(instance, user, "participant")
            if named:
                await self.sql.update("act_hi_taskinst", "id_", task, completed_by_=user)
            if was := await self._end(task, None):
                await was.then()

    async def add_signer(self, parent, person, when):
        """As yudao writes it."""
        row = await self.task(parent)
        shared = ("proc_def_id_", "proc_inst_id_", "task_def_key_", "name_", "tenant_id_", "priority_")
        who = "assignee_" if when == "before" else "owner_"
        child = {column: row[column] for column in shared} | {
            "id_": self._new_id(),
            "parent_task_id_": parent,
            who: person,
        }
        async with self._command() as sql:
            await self._insert_task(sql, child)
            await sql.update("act_ru_task", "id_", parent, scope_type_=when)
        if when == "before":
            await self.change(parent, assignee_=None, owner_=row["assignee_"])
        return child["id_"]

    async def migrate(self, instance):
        self.versions += 1
        async with self._command() as self.sql:
            sql = self.sql
            old = (await sql.lock("act_ru_execution", instance))["proc_def_id_"]
            (definition,) = await sql.select("act_re_procdef", "id_", old)
            new = f"{definition['key_']}:{self.versions}:{self._new_id()}"
            await sql.insert("act_re_procdef", **definition | {"id_": new, "version_": self.versions})
            for table in ("ru_execution", "ru_task", "ru_actinst", "hi_procinst", "hi_taskinst", "hi_actinst"):
                await sql.update(f"act_{table}", "proc_inst_id_", instance, proc_def_id_=new)
            rounds = {}
            for task, was in list(self.open.items()):
                if was.token["proc_inst_id_"] == instance and (was.round or was.in_copy):
                    await self._end(task, f"Change parent activity to {was.step.id}")
                    if was.round:
                        rounds[was.step.id] = was.round
                    else:
                        await self._create(was)
            for again in rounds.values():
                await self._remove(again.root["id_"])
                await self._begin(again)

    async def _run(self, steps, index, token, then, in_copy=False):
        if index == len(steps):
            return await then()
        step, onward = steps[index], partial(self._run, steps, index + 1, token, then, in_copy)
        await self.sql.update("act_ru_execution", "id_", token["id_"], act_id_=step.id)
        match step:
            case SendBack():
                target = [other.id for other in steps].index(step.to) if self.back else index + 1
                await self._run(steps, target, token, then, in_copy)
            case UserTask(copies=None):
                await self._create(Open(step, token, onward, in_copy=in_copy))
            case UserTask() | SubProcess():
                await self._remove(token["id_"])
                await self._begin(Round(step, token, partial(self._resume, steps, index + 1, token, then)))
            case Call():
                await self._call(step, token, onward)
            case Parallel():
                await self._remove(token["id_"])
                left = []

                async def join(branch):
                    await self._remove(branch)
                    left.remove(branch)
                    if not left:
                        await self._resume(steps, index + 1, token, then)

                for branch in step.branches:
                    own = await self.sql.branch(token["parent_id_"], step.id)
                    left.append(own["id_"])
                    await self._run(branch, 0, own, partial(join, own["id_"]))
        return None

    async def _resume(self, steps, index, token, then):
        await self._run(steps, index, await self.sql.branch(token["parent_id_"], "join"), then)

    async def _call(self, step, token, then):
        sql, called = self.sql, self._new_id()
        token = await sql.lock("act_ru_execution", token["id_"])
        row = {"id_": called, "proc_inst_id_": called, "proc_def_id_": await sql.deploy(step.process, "")}
        row["start_time_"] = sql.now
        root = token["root_proc_inst_id_"]
        await sql.add_execution(**row, root_proc_inst_id_=root, super_exec_=token["id_"], is_scope_=True)
        await sql.insert("act_hi_procinst", **row, super_process_instance_id_=token["proc_inst_id_"])
        await sql.begin_activity(token, act_type_="callActivity", call_proc_inst_id_=called)

        async def come_back():
            await self.sql.update("act_ru_execution", "id_", called, super_exec_=None)  # the caller's execution lives
            await self.sql.end_instance(called)
            for table in ("act_ru_actinst", "act_hi_actinst"):
                await self.sql.update(table, "call_proc_inst_id_", called, end_time_=self.sql.now)
            await then()

        await self._run(self.models[step.process], 0, await sql.branch(called, "start"), come_back)

    async def _begin(self, round_):
        step = round_.step
        round_.root = await self.sql.branch(round_.token["parent_id_"], step.id, is_mi_root_=True, is_active_=False)
        await self._set(round_.root, "nrOfInstances", step.copies)
        await self._set(round_.root, "nrOfCompletedInstances", round_.done)
        for number in range(1 if step.sequential else step.copies):
            await self._copy(round_, number)

    async def _copy(self, round_, number, copy=None):
        step = round_.step
        copy = copy or await self.sql.branch(round_.root["id_"], step.id, is_scope_=isinstance(step, SubProcess))
        await self._set(copy, "loopCounter", number)
        done = partial(self._copy_done, round_, number, copy)
        if isinstance(step, UserTask):
            await self._create(Open(step, copy, done, round_))
        else:
            await self.sql.begin_activity(copy, act_type_="subProcess")
            await self._run(step.steps, 0, await self.sql.branch(copy["id_"], "start"), done, in_copy=True)

    async def _copy_done(self, round_, number, copy):
        step = round_.step
        round_.done += 1
        await self._set(round_.root, "nrOfCompletedInstances", round_.done)
        if isinstance(step, SubProcess):
            await self._remove(copy["id_"])
        if round_.done == step.copies or getattr(step, "until", None):
            for task in [task for task, other in self.open.items() if other.round is round_]:
                await self._end(task, "MI_END")
            await self._remove(round_.root["id_"])
            await round_.then()
        elif step.sequential:
            await self._copy(round_, number + 1, copy if isinstance(step, UserTask) else None)
        else:
            await self.sql.update("act_ru_execution", "id_", copy["id_"], is_active_=False)

    async def _create(self, new):
        sql, step = self.sql, new.step
        token = await sql.lock("act_ru_execution", new.token["id_"])
        assignee = self.starters[token["root_proc_inst_id_"]] if step.assignee == "${initiator}" else step.assignee
        row = {column: token[column] for column in ("proc_def_id_", "proc_inst_id_", "tenant_id_")}
        row |= {"id_": self._new_id(), "execution_id_": token["id_"], "task_def_key_": step.id, "name_": step.id}
        await self._insert_task(sql, row | {"assignee_": assignee, "priority_": 50})
        await sql.begin_activity(token, act_type_="userTask", task_id_=row["id_"], assignee_=assignee)
        if step.candidate_groups:
            link = {
                "id_": self._new_id(),
                "type_": "candidate",
                "group_id_": step.candidate_groups,
                "task_id_": row["id_"],
            }
            await sql.insert("act_ru_identitylink", **link, rev_=1)
        self.open[row["id_"]] = new

    async def _insert_task(self, sql, row):
        counted = {"is_count_enabled_": True, "id_link_count_": 0}
        task = await sql.insert("act_ru_task", **row, **counted, rev_=1, create_time_=sql.now, suspension_state_=1)
        await sql.insert("act_hi_taskinst", **row, rev_=1, start_time_=sql.now, last_updated_time_=sql.now)
        for kind in ("assignee", "owner"):
            if person := task[f"{kind}_"]:
                await sql.involve(task, person, kind)

    async def _end(self, task, reason):
        sql = self.sql
        for subtask in await sql.select("act_ru_task", "parent_task_id_", task):
            await self._end(subtask["id_"], reason)
        await sql.delete("act_ru_identitylink", "task_id_", task)
        await sql.end_task(await sql.lock("act_ru_task", task) | {"execution_id_": None}, reason)
        await self._change_activity(sql, task, end_time_=sql.now, delete_reason_=reason)
        return self.open.pop(task, None)

    async def _change_activity(self, sql, task, **columns):
        for table in ("act_ru_actinst", "act_hi_actinst"):
            await sql.update(table, "task_id_", task, **columns)

    async def _set(self, execution, name, number):
        key = f"{execution['id_']}:{name}"
        place = {"proc_inst_id_": execution["proc_inst_id_"], "execution_id_": execution["id_"], "name_": name}
        await self.sql.delete("act_ru_variable", "id_", key)
        value = {"type_": "integer", "long_": number, "text_": str(number)}
        await self.sql.insert("act_ru_variable", id_=key, rev_=1, **place, **value)

    async def _remove(self, execution):
        for child in await self.sql.select("act_ru_execution", "parent_id_", execution):
            await self._remove(child["id_"])
        await self.sql.delete("act_ru_variable", "execution_id_", execution)
        await self.sql.delete("act_ru_execution", "id_", execution)
