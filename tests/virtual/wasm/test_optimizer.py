"""Optimized code must compute what the original does."""

import random

import pytest
import wasmtime

from anyshell.virtual.wasm.binary import instantiate
from anyshell.virtual.wasm.building import save_memory, save_module
from anyshell.virtual.wasm.engine import Image, Instance, Memory
from anyshell.virtual.wasm.optimizer import Optimizer
from anyshell.virtual.wasm.writer import Writer

_BASE = 1 << 17


def _function(draw, name, callee):
    """Locals 0 to 3 hold addresses, and 4 a sum of what was read."""

    def address(depth=0):
        local, choice = draw.randrange(4), draw.randrange(6 if depth < 2 else 1)
        if not choice:
            return f"(local.get {local})"
        if choice == 1:
            return f"(local.tee {local} {address(depth + 1)})"
        if choice == 2:
            return f"(select {address(depth + 1)} {address(depth + 1)} {is_odd})"
        return f"(i32.add {address(depth + 1)} (i32.const {draw.choice((4, 8, 12, -4))}))"

    def statements(depth):
        return " ".join(statement(depth) for _ in range(draw.randrange(1, 5)))

    def statement(depth):
        choice = draw.randrange(9 if depth < 3 else 5)
        if choice == 0:
            return f"(local.set {draw.randrange(4)} {address()})"
        if choice == 1:
            return f"(i32.store {address()} (i32.add (local.get 4) {address()}))"
        if choice == 2 and depth:
            return f"(br_if {draw.randrange(depth)} {is_odd})"
        if choice == 3 and callee:
            return f"(local.set 4 (call {callee} {' '.join(address() for _ in range(4))}))"
        if choice == 5:
            return f"(block {statements(depth + 1)})"
        if choice == 6:
            return f"(if {is_odd} (then {statements(depth + 1)}) (else {statements(depth + 1)}))"
        if choice == 7:
            return f"(if {is_odd} (then (return (local.get 4))))"
        if choice == 8:
            count = "(local.tee 5 (i32.add (local.get 5) (i32.const 1)))"
            step = f"(local.set 4 (i32.load {address()})) (local.set 0 {address()})"
            return f"(loop {step} (br_if 0 (i32.and {count} (i32.const 3))))"
        return f"(local.set 4 (i32.add (local.get 4) (i32.load offset=4 {address()})))"

    is_odd = "(i32.and (local.get 4) (i32.const 1))"
    return f"""(func {name} (export "{name}") (param i32 i32 i32 i32) (result i32) (local i32 i32)
        {statements(0)} (local.get 4))"""


def _run(module, busy, folder):
    folder.mkdir(parents=True)
    writer = Writer({}, [], 0, improve=Optimizer({}, [], busy, set()))
    binary = writer.write({1: module.exports["$inner"]}, {"outer": module.exports["$outer"]})
    save_module(folder, binary)
    save_memory(folder, bytes(_BASE // 2) + random.Random(0).randbytes(_BASE), {})
    image = Image(folder)
    memory = Memory(image)
    instance = Instance(image, memory, None)
    results = [instance.call("outer", *(_BASE + 4 * n * k for k in range(4))) for n in range(8)]
    outcome = results, bytes(memory.view), binary
    instance.close()
    memory.close()
    return outcome


@pytest.mark.parametrize("seed", range(4))
def test_random_functions_give_the_same_results(seed, tmp_path):
    draw, changed = random.Random(seed), 0
    for number in range(40):
        functions = _function(draw, "$inner", None) + _function(draw, "$outer", "$inner")
        module = instantiate("test", bytes(wasmtime.wat2wasm(f"(memory 4) {functions}")), None)
        plain = _run(module, set(), tmp_path / f"{number}/plain")
        optimized = _run(module, {"inner", "outer"}, tmp_path / f"{number}/optimized")
        assert plain[:2] == optimized[:2], functions
        changed += plain[2] != optimized[2]
    assert changed > 30
