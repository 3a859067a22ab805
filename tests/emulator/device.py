"""The stand-in for `cupy.cuda`: one small device."""

from tests.emulator import machine, streams

MULTIPROCESSORS = 2
CUDA_VERSION = 13000
INVALID_DEVICE = 101


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(status)
        self.status = status


class Device:
    compute_capability = property(lambda self: machine.current().compute_capability)
    pci_bus_id = "0000:00:00.0"

    def __init__(self, device=None):
        self.id = 0 if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        return self.use()

    def __exit__(self, *exception):
        pass

    def use(self):
        if self.id != 0:
            raise CUDARuntimeError(INVALID_DEVICE)
        return self

    def synchronize(self):
        self.use()
        streams.synchronize_device()

    @property
    def mem_info(self):
        self.use()
        return machine.current().free_bytes, machine.TOTAL_BYTES

    @property
    def attributes(self):
        self.use()
        return {"MultiProcessorCount": MULTIPROCESSORS}


class MemoryPool:
    """A pool that holds nothing back, so all free memory shows in `Device.mem_info`."""

    def free_bytes(self):
        return 0

    def used_bytes(self):
        return machine.current().used_bytes

    def free_all_blocks(self):
        pass


def _properties(device):
    Device(device).use()
    return {
        "name": b"Emulated GPU",
        "major": int(Device().compute_capability[:-1]),
        "minor": int(Device().compute_capability[-1]),
        "multiProcessorCount": MULTIPROCESSORS,
        "totalGlobalMem": machine.TOTAL_BYTES,
    }


RUNTIME = {
    "CUDARuntimeError": CUDARuntimeError,
    "driverGetVersion": lambda: CUDA_VERSION,
    "runtimeGetVersion": lambda: CUDA_VERSION,
    "getDevice": lambda: 0,
    "getDeviceCount": lambda: 1,
    "getDeviceProperties": _properties,
}
