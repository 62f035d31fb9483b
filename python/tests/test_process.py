"""The package is safe in a process that lives long."""

import concurrent.futures
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import mote

unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, fork or a terminal")

ENDLESS = "mote.mcmc('param x\\nx ~ normal(0, 1)', warmup=10**9, draws=1, out='unfinished/')"
LARGE = 100_000


def draw(seed):
    return mote.draw("normal(0, 1)", n=LARGE, seed=seed)


def workers(parent=None):
    return [child for child in psutil.Process(parent).children() if child.name().startswith("mote")]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def _no_workers():
    mote.close()


@unix
def test_ctrl_c_stops_a_call_and_leaves_nothing():
    threading.Thread(target=lambda: eventually(os.listdir) and os.kill(os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        eval(ENDLESS)
    assert os.listdir() == workers() == []
    assert len(draw(0)) == LARGE


@unix
def test_ctrl_c_saves_training():
    points = np.random.default_rng(0).normal(size=(500, 2))

    def interrupt():
        eventually(lambda: Path("run/metrics.csv").exists() and Path("run/metrics.csv").read_text().count("\n") > 1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        mote.train(points, time=3600, save_every=3600, out="run")
    assert mote.sample("run", n=3).shape == (3, 2)


def test_a_worker_that_dies_is_an_exception():
    threading.Thread(target=lambda: eventually(os.listdir) and workers()[0].kill()).start()
    with pytest.raises(mote.WorkerError):
        eval(ENDLESS)
    expected = draw(1)
    [idle] = workers()
    idle.kill()
    eventually(lambda: ended(idle))
    assert_array_equal(draw(1), expected)


@pytest.mark.parametrize("script", [ENDLESS, "mote.draw('normal(0, 1)', n=10**6); open('x', 'w'); time.sleep(600)"])
def test_a_kill_leaves_nothing(script, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    python = subprocess.Popen(
        [sys.executable, "-c", f"import mote, time; {script}"], env=os.environ | {"TMPDIR": str(scratch)}
    )
    eventually(os.listdir)
    [worker] = workers(python.pid)
    assert worker.net_connections("all") == psutil.Process(python.pid).net_connections("all") == []
    python.kill()
    python.wait()
    eventually(lambda: ended(worker))
    assert set(os.listdir()) <= {"x"}
    assert os.listdir(scratch) == []


def test_exit_is_clean():
    script = "import mote, psutil; mote.devices(); print(psutil.Process().children()[0].pid)"
    done = subprocess.run([sys.executable, "-X", "dev", "-c", script], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert not psutil.pid_exists(int(done.stdout))


def test_threads():
    expected = [draw(seed) for seed in range(12)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(draw, range(12))), expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing(method):
    expected = [draw(seed) for seed in range(4)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_array_equal(pool.map(draw, range(4)), expected)
    assert_array_equal(draw(0), expected[0])


@unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_keeps_a_result_that_its_parent_lets_go():
    context, results = multiprocessing.get_context("fork"), [draw(0)]
    expected, overwritten = results[0].copy(), context.Event()
    child = context.Process(target=lambda: overwritten.wait() and assert_array_equal(results[0], expected))
    child.start()
    results.clear()
    for seed in (1, 2, 3):
        draw(seed)
    overwritten.set()
    child.join()
    assert child.exitcode == 0


def test_results_outlive_their_worker_and_each_other():
    slices = [draw(seed % 3)[:5] for seed in range(150)]
    slices[0][:] = 0
    mote.close()
    gc.collect()
    assert_array_equal(slices[3:], np.tile([draw(seed)[:5] for seed in range(3)], (49, 1)))
    assert sys.platform == "win32" or psutil.Process().num_fds() < 140


def test_the_worker_follows_the_folder_and_the_environment(monkeypatch):
    mote.draw("normal(0, 1)", out="a.npy")
    os.mkdir("inner")
    monkeypatch.chdir("inner")
    mote.draw("normal(0, 1)", out="b.npy")
    assert os.listdir() == ["b.npy"]
    monkeypatch.setenv("GOMAXPROCS", "1")
    assert "1 thread" in repr(mote.devices(device="cpu"))


def test_ten_thousand_calls_leave_memory_flat(examples):
    umbrella, pressure = mote.hmm.load(examples / "umbrella.json"), mote.kalman.load(examples / "pressure.json")

    def calls(rounds):
        for i in range(rounds):
            umbrella.decode([0, 1, 1, 0])
            pressure.filter({"y": [1.0, i, 3.0]})
            mote.integrate(f"x + {i}", "x=0:1", n=256)
            mote.draw("normal(0, 1)", n=40_000 if i % 10 == 0 else 5)
        return np.array(
            [[p.memory_info().rss / 2**20, len(p.memory_maps(False))] for p in (psutil.Process(), *workers())]
        )

    before = calls(250)
    assert (calls(2500) - before < [15, 200]).all()


@unix
def test_a_terminal_shows_a_bar():
    terminal, its_end = os.openpty()
    python = subprocess.Popen([sys.executable, "-c", "import mote; " + ENDLESS], stderr=its_end)
    shown = b""
    while b"left" not in shown:
        shown += os.read(terminal, 1000)
    python.kill()
    python.wait()
    os.close(terminal)
    os.close(its_end)
    assert b"% |" in shown
    assert b"warm-up" in shown
