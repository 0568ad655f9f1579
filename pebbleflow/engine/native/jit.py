"""Compiles LLVM functions for this processor. Machine code lives in this process only, and is never stored."""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any

from pebbleflow.engine.native.expressions import NotNative
from pebbleflow.engine.native.instructions import DECLARATIONS
from pebbleflow.engine.native.operations import half_digit_function

# LLVM's global context takes one thread at a time.
_lock = Lock()
# The address of each function by its text. A server that runs a pebble again finds its functions here.
_addresses: dict[str, int] = {}
# They own the code, which running threads may be in at any time, so none is ever freed.
_engines: list[Any] = []


def addresses_of(functions: Sequence[str]) -> list[int]:
    with _lock:
        if new := [text for text in dict.fromkeys(functions) if text not in _addresses]:
            engine = _compiled(new)
            _engines.append(engine)
            _addresses.update({text: engine.get_function_address(f"f{number}") for number, text in enumerate(new)})
        return [_addresses[text] for text in functions]


def _compiled(functions: Sequence[str]) -> Any:
    llvm = _llvm()
    definitions = [f"define void @f{number}{text}" for number, text in enumerate(functions)]
    module = llvm.parse_assembly("\n".join([DECLARATIONS, half_digit_function(), *definitions]))
    module.verify()
    features = llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), features, opt=2, jit=True
    )
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


@cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    try:
        llvm.check_jit_execution()
    except OSError:
        raise NotNative("this system does not let programs run code that they make") from None
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm
