"""Damage to what a program keeps, and the values that may stand there."""

import pytest
from harness import STOPPED, TESTS, needs_pytorch, place, skip_without, tagged, two_ranks

pytestmark = pytest.mark.slow
PROGRAM = "torch_state.py"
ON_CPU = {"CASE_DEVICE": "cpu"}

# Scenario: the kind of state, and the tensor's name.
DAMAGE = {
    "buffer_assigned_anew": ("buffer", "1.scale"),
    "frozen_copy_updated_in_place": ("parameter", "bias"),
    "overflowed_on_the_way_to_the_gpu": ("parameter", "bias"),
    "loaded_second_moment": ("optimizer", "exp_avg_sq of 0.bias"),
    "loaded_running_variance": ("buffer", "running_var"),
    "under_vmap_and_grad": ("parameter", "the optimizer's parameter 0"),
}


def assert_damaged(run, name):
    escape = run.finding["escape"]
    assert place(run.origin["site"]) == tagged(PROGRAM, name)
    assert (escape["rule"], escape["state"], escape["tensor"]) == ("state", *DAMAGE[name])
    assert DAMAGE[name][1] in run.stderr


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_stops_the_run_and_names_the_tensor(script, name):
    run = script(PROGRAM, name)
    assert_damaged(run, name)
    run.assert_no_gaps()


def test_a_frozen_copy_of_a_model_holds_parameters(script):
    run = script(PROGRAM, "average_that_is_never_called")
    assert place(run.origin["site"]) == tagged(PROGRAM, "average_that_is_never_called")
    assert run.finding["escape"]["state"] == "parameter"


def test_a_spoilt_buffer_stops_the_run_before_the_last_checkpoint_is_opened(script, tmp_path):
    (tmp_path / "last.pt").write_text("good")
    run = script(
        PROGRAM, "saved_over_the_last_checkpoint", "--sync", env={"CHECKPOINT": str(tmp_path / "last.pt")}
    )
    assert run.finding["escape"]["tensor"] == "scale" and (tmp_path / "last.pt").read_text() == "good"


def test_a_step_that_no_scale_can_save_is_warned_of_at_once(script):
    warning = script(PROGRAM, "skipped_by_the_scaler_at_any_scale").event("warning")
    assert place(warning["origin"]["site"]) == tagged(PROGRAM, "skipped_by_the_scaler_at_any_scale")


def test_cpu_tensors_are_state_too(script):
    name = "buffer_assigned_anew"
    assert_damaged(script(PROGRAM, name, "--devices", "cpu", env=ON_CPU), name)
    script(PROGRAM, "buffer_mended_at_once", "--devices", "cpu", env=ON_CPU).assert_all_checked_and_clean()


@pytest.mark.parametrize(
    "name",
    [
        "bounds_masks_and_sentinels",
        "broadcast_buffer_beside_a_guarded_nan",
        "filled_after_the_move",
        "buffer_mended_at_once",
        "transforms_of_every_kind",
    ],
)
def test_what_is_meant_or_passing_is_left_alone(script, name):
    script(PROGRAM, name).assert_all_checked_and_clean()


@pytest.mark.parametrize(
    "name, tensor",
    [
        ("saved_by_torch", "tables.priors"),
        ("saved_by_safetensors", "priors"),
        ("saved_in_shards", "tables.priors"),
        ("saved_in_the_background", "tables.priors"),
    ],
)
def test_a_nan_that_is_saved_is_warned_of_by_its_name_in_the_checkpoint(script, name, tensor):
    skip_without(*["safetensors"] * name.endswith("safetensors"))
    run = script(PROGRAM, name)
    warning = run.event("warning")
    assert run.status == 0 and place(warning["origin"]["site"]) == tagged(PROGRAM, "saved")
    assert (warning["escape"]["rule"], warning["escape"]["tensor"]) == ("checkpoint", tensor)


def test_saving_a_sentinel_never_makes_a_stop_of_it(script):
    run = script(PROGRAM, "sentinels_in_use_and_saved")
    assert (run.status, run.events("finding")) == (0, []), run.stderr


def test_a_loss_that_no_backward_pass_follows_is_a_finding_at_the_end(script):
    run = script(PROGRAM, "loss_that_is_never_trained_on")
    assert (run.status, run.stdout) == (STOPPED, "nan\nok\n")
    assert run.event("warning")["origin"]["site"] == run.origin["site"]


@needs_pytorch
@pytest.mark.parametrize("options", [(), ("--every", "100")], ids=["every_step", "between_samples"])
def test_a_tensor_parallel_shard_is_a_parameter(watch, options):
    job = watch(
        [*two_ranks(), TESTS / "programs/torch_shards.py"], *options, env={"GLOO_SOCKET_IFNAME": "lo"}
    )
    finding = job.event("finding")
    assert job.status != 0 and finding["rank"] == 1
    assert (finding["escape"]["state"], finding["escape"]["tensor"]) in {
        ("parameter", "0.weight"),
        ("parameter", "0.bias"),
    }
    if not options:
        assert place(finding["origin"]["site"]) == tagged("torch_shards.py", "root")
