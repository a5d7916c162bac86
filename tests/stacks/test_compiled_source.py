"""From a line of torch.compile's output back to the user's lines."""

import sys

from stacks_support import PYTORCH, needs_pytorch, run_script

MODEL = """\
def forward(x, w):
    y = x.sqrt()
    z = y / x
    z = z @ w
    return z.sqrt() / z
"""

# The shapes of Inductor's output for a GPU, and of the graph in its cache.
OUTPUT = """\
# Topologically Sorted Source Nodes: [y, z], Original ATen: [aten.sqrt, aten.div]
# Source node to ATen node mapping:
#   y => sqrt
#   z => div
# Graph fragment:
#   %sqrt : Tensor "f32[8][1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.sqrt.default]()
triton_poi_fused_div_sqrt_0 = async_compile.triton('triton_poi_fused_div_sqrt_0', '''
''', device_str='cuda')

def call(args):
    # Topologically Sorted Source Nodes: [y, z], Original ATen: [aten.sqrt, aten.div]
    stream0 = get_raw_stream(0)
    triton_poi_fused_div_sqrt_0.run(arg0_1, buf0, 8, stream=stream0)
    # Topologically Sorted Source Nodes: [y, z, z_1], Original ATen: [aten.sqrt, aten.div, aten.mm]
    extern_kernels.mm(buf0, arg1_1, out=buf1)
    # Topologically Sorted Source Nodes: [sqrt_1, truediv_1], Original ATen: [aten.sqrt, aten.div]
    stream0 = get_raw_stream(0)
    triton_poi_fused_div_sqrt_0.run(buf1, buf2, 8, stream=stream0)
"""
GRAPH = """\
\0cache_key\0{key}\0inductor_post_grad_graph_str\0class GraphModule(torch.nn.Module):
    def forward(self, arg0_1: "f32[8][1]cuda:0"):
        # File: {model}:2 in forward, code: y = x.sqrt()
        sqrt: "f32[8][1]cuda:0" = torch.ops.aten.sqrt.default(arg0_1)

        # File: {model}:3 in forward, code: z = y / x
        div: "f32[8][1]cuda:0" = torch.ops.aten.div.Tensor(sqrt, arg0_1);  sqrt = None

        # File: {model}:4 in forward, code: z = z @ w
        mm: "f32[8][1]cuda:0" = torch.ops.aten.mm.default(div, arg1_1)

        # File: {model}:5 in forward, code: return z.sqrt() / z
        sqrt_1: "f32[8][1]cuda:0" = torch.ops.aten.sqrt.default(mm)
        div_1: "f32[8][1]cuda:0" = torch.ops.aten.div.Tensor(sqrt_1, mm)
        return (div_1,)
"""


def test_gives_only_lines_that_are_certain(tmp_path):
    key = "cab" + "x" * 49
    model = tmp_path / "model.py"
    output = tmp_path / "ab" / f"{key}.py"
    entry = tmp_path / "fxgraph" / "cd" / "fcd" / "entry"
    for path, text in [(model, MODEL), (output, OUTPUT), (entry, GRAPH.format(key=key, model=model))]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    source = f"""
        for line in (13, 15, 18, 10, 1000):
            frames = parse(without_gil.probe_compiled_sources(b"{output}", line))
            print([frame.line for frame in frames], end="")
    """
    assert run_script(sys.executable, tmp_path, source).stdout == "[2, 3][4][][][]"
    model.write_text("# edited since it was compiled\n" + MODEL)
    assert run_script(sys.executable, tmp_path, source).stdout == "[][][][][]"
    entry.unlink()
    assert run_script(sys.executable, tmp_path, source).stdout == "[][][][][]"


@needs_pytorch
def test_reads_a_real_cache(tmp_path):
    source = """
        import torch
        from torch._inductor.select_algorithm import extern_kernels

        def model(x, w):
            y = x @ w
            return torch.addmm(x, y, w)

        def observed(*args, **kwargs):
            frames = parse(without_gil.probe_python_frames(capture()))
            assert not frames[1].is_user
            print(*parse(without_gil.probe_compiled_sources(frames[1].file.encode(), frames[1].line))[0])
            return torch.addmm(*args, **kwargs)

        extern_kernels.addmm = observed
        torch._inductor.config.cpp.vec_isa_ok = False  # or it compiles test programs first
        torch.compile(model)(torch.ones(8, 8), torch.ones(8, 8))
    """
    cache = str(tmp_path / "cache")
    result = run_script(
        PYTORCH, tmp_path, source, TORCHINDUCTOR_CACHE_DIR=cache, TORCHINDUCTOR_COMPILE_THREADS="1"
    )
    assert result.stdout == f"{tmp_path}/script.py 7 model True\n"
