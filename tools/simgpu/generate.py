"""Writes the simulated libraries' exported functions from NVIDIA's headers.

A function that a source file defines as `void cuName(...)` gets an entry point, and a per-thread-stream
twin, with the vendor's signature, CUPTI id and parameter struct. Every other function of the API gets one
that names itself on stderr and fails.
"""

from __future__ import annotations

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

PER_THREAD = re.compile(r"_pt(sz|ds)$")
USABLE_BEFORE_INIT = re.compile(r"cu(Init|DriverGetVersion|GetError|GetProcAddress|GetExportTable)")
ALLOWED_IN_CALLBACK = re.compile(r"(cuCtx|cuStream|cudaDevice|cudaStream)Synchronize")
KERNEL_LAUNCH = re.compile(r"cu(da)?Launch(Cooperative)?Kernel")
EXPORT = 'extern "C" [[gnu::weak, gnu::visibility("default")]]'


@dataclass
class Function:
    symbol: str
    callback_id: int
    struct: str | None
    parameters: list[str]

    @property
    def plain(self) -> str:
        return PER_THREAD.sub("", self.symbol)

    @property
    def arguments(self) -> list[str]:
        return [re.findall(r"\w+", parameter)[-1] for parameter in self.parameters]


class Headers:
    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders

    def read(self, name: str) -> str:
        for folder in self.folders:
            if (folder / name).exists():
                return re.sub(r"/\*.*?\*/|//[^\n]*", "", (folder / name).read_text(), flags=re.DOTALL)
        raise SystemExit(f"{name} is in none of {', '.join(map(str, self.folders))}")


def write(path: Path, lines: list[str]) -> None:
    """Leaves a file that would not change alone, so that nothing is rebuilt for it."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def read_api(ids: str, meta: str, id_suffix: str) -> dict[str, Function]:
    structs = {
        name: [field.strip() for field in body.split(";")[:-1]]
        for name, body in re.findall(r"typedef struct (\w+)_params_st \{(.*?)\}", meta, re.DOTALL)
    }
    functions: dict[str, Function] = {}
    for name, number in re.findall(r"_TRACE_CBID_(cu\w+)\s*=\s*(\d+)", ids):
        symbol = re.sub(id_suffix, "", name)
        if name in structs or symbol not in functions:
            struct = f"{name}_params" if name in structs else None
            functions[symbol] = Function(symbol, int(number), struct, structs.get(name, []))
    return functions


def find_implementation(function: Function, api: dict[str, Function], defined: set[str]) -> str | None:
    """The function's own definition, or that of its next version if the parameters are the same."""
    if function.plain in defined:
        return function.plain
    newer = function.plain + "_v2"
    return newer if newer in defined and api[newer].parameters == function.parameters else None


def entry_point(function: Function, implementation: str, result: str) -> str:
    symbol, arguments = function.symbol, ", ".join(function.arguments)
    signature = f"{result} entry_{symbol}({', '.join(function.parameters)})"
    traits = [
        f'"{symbol}"',
        str(function.callback_id),
        str(symbol != function.plain).lower(),
        str(bool(USABLE_BEFORE_INIT.match(symbol))).lower(),
        str(bool(ALLOWED_IN_CALLBACK.match(symbol))).lower(),
    ]
    kernel = next((name for name in function.arguments if name in ("f", "func")), "nullptr")
    record = f"const {function.struct} record{{{arguments}}};" if function.struct else ""
    return f"""{EXPORT} {signature} __asm__("{symbol}");
{signature} {{
  static constexpr simgpu::EntryPoint kEntry{{{", ".join(traits)}}};
  {record}
  return simgpu::dispatch(kEntry, {"&record" if record else "nullptr"},
                          {kernel if KERNEL_LAUNCH.match(symbol) else "nullptr"},
                          [&] {{ simgpu::api::{implementation}({arguments}); }});
}}"""


def refusal(symbol: str, status: str) -> str:
    return f"""{EXPORT} int entry_{symbol}() __asm__("{symbol}");
int entry_{symbol}() {{ return simgpu::refuse("{symbol}", {status}); }}"""


def proc_address_table(typedefs: str, api: dict[str, Function]) -> list[str]:
    """The nth version that cudaTypedefs.h lists for a name is the symbol NAME_vn."""
    versions: dict[str, set[int]] = {}
    for base, number in re.findall(r"\*\s*PFN_(cu\w+)_v(\d+)\)", typedefs):
        versions.setdefault(base, set()).add(int(number))
    rows = []
    for base, numbers in sorted(versions.items()):
        for index, version in enumerate(sorted(numbers), start=1):
            symbol = base if index == 1 else f"{base}_v{index}"
            twin = next((name for name in (symbol + "_ptsz", symbol + "_ptds") if name in api), symbol)
            if symbol in api:
                rows.append(f'{{"{base}", {version}, (void*)entry_{symbol}, (void*)entry_{twin}}},')
    return [
        "std::span<const simgpu::ProcAddress> simgpu::proc_addresses() {",
        "static const ProcAddress kTable[] = {",
        *rows,
        "};\nreturn kTable;\n}",
    ]


def write_api(layer: str, headers: Headers, sources: list[Path], output: Path) -> None:
    is_driver = layer == "driver"
    meta = "generated_cuda_meta.h" if is_driver else "generated_cuda_runtime_api_meta.h"
    api = read_api(
        headers.read(f"cupti_{layer}_cbid.h"), headers.read(meta), "$" if is_driver else r"_v\d{4,}$"
    )
    text = "\n".join(source.read_text() for source in sources)
    defined = set(re.findall(r"^void (cu(?:da)?[A-Z]\w+)\(", text, re.MULTILINE))
    if unknown := defined - api.keys():
        raise SystemExit(f"not part of the {layer} API: {', '.join(sorted(unknown))}")

    # The macros that map a name to its newest version would hide the older ones.
    renamed = re.findall(r"#\s*define (cu[A-Z]\w+)", headers.read("cuda.h")) if is_driver else []
    declarations = [f"void {name}({', '.join(api[name].parameters)});" for name in sorted(defined)]
    header = [
        "#pragma once",
        "#include <cuda.h>" if is_driver else "#include <cuda_runtime_api.h>",
        *(f"#undef {name}" for name in sorted(set(renamed))),
        "namespace simgpu::api {",
        *declarations,
        "}",
    ]
    body = [f'#include "{layer}/dispatch.h"', f'#include "{layer}_api.h"', "#include <cupti.h>"]
    for function in api.values():
        if implementation := find_implementation(function, api, defined):
            body.append(entry_point(function, implementation, "CUresult" if is_driver else "cudaError_t"))
        else:
            body.append(refusal(function.symbol, "simgpu::kNotSupported"))
    if is_driver:
        body += proc_address_table(headers.read("cudaTypedefs.h"), api)
    write(output / f"{layer}_api.h", header)
    write(output / f"{layer}_api.cpp", body)


def write_refusals(library: str, status: str, text: str, output: Path) -> None:
    names = sorted(set(re.findall(rf"\b({library}[A-Z]\w*)\s*\(", text)))
    header = "libraries/cudnn_status.h" if library == "cudnn" else "common/failure.h"
    lines = [f'#include "{header}"', *(refusal(name, status) for name in names)]
    write(output / f"{library}_refusals.cpp", lines)


def write_names(headers: Headers, output: Path) -> None:
    """One function per enumeration that gives an enumerator's name, or null."""
    enumerations = {
        "driver_error": ("cuda.h", r"(CUDA_SUCCESS|CUDA_ERROR_\w+)"),
        "runtime_error": ("driver_types.h", r"(cudaSuccess|cudaError\w+)"),
        "cupti_result": ("cupti_result.h", r"(CUPTI_SUCCESS|CUPTI_ERROR_\w+)"),
        "cublas_status": ("cublas_api.h", r"(CUBLAS_STATUS_\w+)"),
        "cudnn_status": ("cudnn_graph.h", r"(CUDNN_STATUS_\w+)"),
        "driver_callback": ("cupti_driver_cbid.h", r"CUPTI_DRIVER_TRACE_CBID_(cu\w+)"),
        "runtime_callback": ("cupti_runtime_cbid.h", r"CUPTI_RUNTIME_TRACE_CBID_(_*cu\w+)"),
    }
    lines = ["#pragma once", "namespace simgpu {"]
    for name, (header, pattern) in enumerations.items():
        pairs = re.findall(rf"\b{pattern}\s*=\s*(\d+)\s*[,}}]", headers.read(header))
        cases = {int(number): enumerator for enumerator, number in pairs}
        lines += [f"inline const char* {name}_name(unsigned value) {{", "switch (value) {"]
        lines += [f'case {number}: return "{enumerator}";' for number, enumerator in cases.items()]
        lines += ["default: return nullptr;", "}", "}"]
    write(output / "enum_names.h", [*lines, "}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--include", type=Path, nargs="+", required=True, help="folders with NVIDIA's headers"
    )
    parser.add_argument("--output", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--driver", type=Path, nargs="+", required=True, help="the driver's sources")
    parser.add_argument("--runtime", type=Path, nargs="+", required=True, help="the runtime's sources")
    options = parser.parse_args()
    headers = Headers(options.include)
    write_api("driver", headers, options.driver, options.output)
    write_api("runtime", headers, options.runtime, options.output)
    write_names(headers, options.output)
    # Each library's "not supported" status.
    for library, status, names in [
        ("cupti", "27", ["cupti_activity.h", "cupti_callbacks.h", "cupti_result.h", "cupti_version.h"]),
        ("cublas", "15", ["cublas_api.h"]),
        ("cublasLt", "15", ["cublasLt.h"]),
        (
            "cudnn",
            "simgpu::status_in_this_cudnn(3000)",
            ["cudnn_graph.h", "cudnn_ops.h", "cudnn_cnn.h", "cudnn_adv.h"],
        ),
    ]:
        write_refusals(library, status, "\n".join(map(headers.read, names)), options.output)


if __name__ == "__main__":
    main()
