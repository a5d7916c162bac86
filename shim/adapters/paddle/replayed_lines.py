"""By default to_static turns bytecode into statements, and builds a graph by replaying those.

A statement has a field for its stack, which Paddle fills only when it logs verbosely. This fills it always.
"""

import linecache
from typing import Any

from paddle.jit.sot.opcode_translator.executor.opcode_executor import OpcodeExecutorBase
from paddle.jit.sot.symbolic.statement_ir import Statement

make_statement = Statement.__init__


def simulated_stack() -> list[str]:
    texts = []
    for executor in OpcodeExecutorBase.call_stack:
        code = getattr(getattr(executor, "vframe", None), "code", None) or getattr(executor, "_code", None)
        line = getattr(executor, "_current_line", None)
        # Paddle splits these at their commas.
        if code and isinstance(line, int) and "," not in code.co_filename:
            source = linecache.getline(code.co_filename, line).strip()
            texts += [f'  File "{code.co_filename}", line {line}, in {code.co_name}', f"    {source}"]
    return texts


def make_statement_with_stack(self: Any, *arguments: Any, **keywords: Any) -> None:
    make_statement(self, *arguments, **keywords)
    if getattr(self, "stmt_stack", None) == []:
        self.stmt_stack = simulated_stack()


if isinstance(OpcodeExecutorBase.call_stack, list):
    Statement.__init__ = make_statement_with_stack
