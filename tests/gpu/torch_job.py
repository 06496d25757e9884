"""PyTorch on a GPU, for scripts/gpu-check: torch_job.py time STEPS | profile FILE | dump FOLDER"""

import sys
import time

import torch

WARM_UP_STEPS = 10
PROFILED_STEPS = 5


def make_training():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 12).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 1024, 1024).pin_memory()

    def step():
        with torch.cuda.nvtx.range("step"):
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(batch.cuda(non_blocking=True)).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()

    for _ in range(WARM_UP_STEPS):
        step()
    return step


def time_steps(count):
    step = make_training()
    start = time.perf_counter()
    for _ in range(int(count)):
        step()
    print(f"{time.perf_counter() - start:.6f}")


def profile(path):
    step = make_training()
    with torch.profiler.profile() as profiler:
        for _ in range(PROFILED_STEPS):
            step()
    profiler.export_chrome_trace(path)


def dump(folder):
    """Whole tensors, statistics taken on the device, and a run in which layer 2 makes a NaN."""
    import accelscope

    statistics = {"dump_path": folder, "dump_mode": "all", "dump_data": "stats", "dump_list": [{}]}
    for name, config in ("whole", None), ("statistics", statistics), ("broken", statistics):
        torch.manual_seed(0)
        layers = [torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.Linear(256, 8), torch.nn.Tanh()]
        model = torch.nn.Sequential(*layers).cuda()
        if name == "broken":
            model[2].forward = lambda x: (-x.abs() - 1).sqrt()
        with accelscope.dump(model, config, path=f"{folder}/{name}", level="operator"):
            model(torch.randn(64, 256, device="cuda")).sum().backward()


if __name__ == "__main__":
    {"time": time_steps, "profile": profile, "dump": dump}[sys.argv[1]](sys.argv[2])
