"""An instant stand-in for `codex exec --json` that plays every role of both products.

Criterion N reads "mN.f(x) returns x plus N". Each product gets one held-out check of three inputs
for it, one unit of work, and judges that approve. Every call is reported to benchmark.py.
"""

import json
import os
import re
import socket
import sys
import time

INPUTS = (0, 7, -30)


def emit(**event: object) -> None:
    print(json.dumps(event), flush=True)


def option(name: str) -> str | None:
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def work(n: int) -> object:
    time.sleep(float(os.environ.get("BENCH_DELAY", "0")))
    with open(f"m{n}.py", "w") as module:
        module.write(f"def f(x):\n    return x + {n}\n")
    changes = [{"path": os.path.abspath(f"m{n}.py"), "kind": "update"}]
    edit = {"id": "edit", "type": "file_change", "status": "completed", "changes": changes}
    emit(type="item.completed", item=edit)
    checks = ["python3 check.py"]
    return {"files_touched": [f"m{n}.py"], "commands_run": checks, "tests_passed": checks}


def ours(role: str, prompt: str) -> object:
    numbers = [int(n) for n in re.findall(r"^Criterion (\d+):", prompt, re.MULTILINE)]
    if role == "worker":
        return work(numbers[0])
    if role == "planner":
        return {"units": [{"criteria": [n]} for n in numbers]}
    if role == "check-author":

        def case(n: int) -> object:
            command = f"python3 -B -c 'import m{n}; print(*map(m{n}.f, {INPUTS}))'"
            return {"command": command, "stdout": " ".join(str(x + n) for x in INPUTS)}

        return {"criteria": [{"number": n, "cases": [case(n)]} for n in numbers]}
    findings = [{"number": n, "reason": "scripted", "finding": "met"} for n in numbers]
    return {"criteria": findings, "goal_alignment": 0.95, "uncertainty": 0.05, "score": 0.95}


def oracle(n: int) -> object:
    return {
        "criterion": n,
        "check_id": f"c{n}_oracle",
        "role": "reproduction",
        "call_kind": "function",
        "params": ["x"],
        "cases": [
            {"held_out": x != 0, "args": {"x": x}, "expect": {"kind": "returns", "value": x + n}}
            for x in INPUTS
        ],
        "default_binding": {"symbol": f"m{n}.f"},
        "target_named_in_criterion": True,
        "reference": {"source": f"def f(x):\n    return x + {n}\n", "symbol": "f"},
    }


def original(prompt: str) -> object:
    numbers = sorted({int(n) for n in re.findall(r"m(\d+)\.f\(x\)", prompt)})
    schema = ""
    if path := option("--output-schema"):
        with open(path) as file:
            schema = file.read()
    if "ac_compliance" not in schema and "suggestions" not in schema:
        if "You are the check constructor" in prompt:
            only = [int(n) for n in re.findall(r"for criterion (\d+) only", prompt)[:1]]
            oracles = [oracle(n) for n in only or numbers]
            return {"oracles": oracles, "checks": [], "files": [], "uncovered": []}
        if "determine their dependencies" in prompt:
            return {"dependencies": [{"ac_index": n - 1, "depends_on": []} for n in numbers]}
        if "## Ouroboros AC Runtime" in prompt:
            return work(int(re.findall(r"^m(\d+)\.f\(x\)", prompt, re.MULTILINE)[0]))
    verdict = {"score": 0.95, "reasoning": "scripted"}
    if "ac_compliance" in (schema or prompt):
        risks = {"drift_score": 0.05, "uncertainty": 0.05, "reward_hacking_risk": 0.0}
        grounds = {"questions_used": ["scripted?"], "evidence": ["scripted"]}
        return {**verdict, **risks, **grounds, "ac_compliance": True, "goal_alignment": 0.95}
    return {**verdict, "verdict": "pass", "dimensions": {}, "differences": [], "suggestions": []}


def main() -> None:
    prompt = ""
    if "exec" not in sys.argv or "--help" in sys.argv:
        print(
            "codex-cli 0.130.0\n  --profile <CONFIG_PROFILE>"
            if "--help" in sys.argv
            else "codex-cli 0.130.0"
        )
    else:
        os.chdir(option("-C") or ".")
        prompt, role = sys.stdin.read(), os.environ.get("OUROBOROS_ROLE")
        emit(type="thread.started", thread_id=f"scripted-{os.getpid()}")
        emit(type="turn.started")
        text = f"```json\n{json.dumps(ours(role, prompt) if role else original(prompt))}\n```"
        emit(type="item.completed", item={"id": "final", "type": "agent_message", "text": text})
        usage = {
            "input_tokens": len(prompt) // 4,
            "cached_input_tokens": 0,
            "output_tokens": len(text) // 4,
        }
        emit(type="turn.completed", usage=usage)
        if path := option("--output-last-message"):
            with open(path, "w") as file:
                file.write(text)
    # A confined agent can write no log, but it has the network.
    report = f"{len(prompt.encode())} {time.process_time()}".encode()
    socket.socket(type=socket.SOCK_DGRAM).sendto(report, ("127.0.0.1", 4100))


main()
