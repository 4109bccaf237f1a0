"""Shows bobbin's virtual threads in gdb, in a live process or a core file. Load it with `source bobbin-gdb.py`.

It reads the library's debug information and writes nothing to the program. A core file's registers cannot be set, so
a parked stack is shown through an unwinder that makes the parked thread the caller of the innermost frame.
"""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import gdb  # type: ignore
import gdb.unwinder  # type: ignore

PT_LOAD = 1
RED_ZONE = 128  # bytes below the stack pointer that a running function may use
NEWS = 3  # the bits of Parker::state_ that say that the thread has been woken

# SavedRegisters of src/stack/switch.hpp: its size, and each register's place, in words.
SAVED_REGISTERS = {
    "i386:x86-64": (8, {"rbx": 1, "r12": 2, "r13": 3, "r14": 4, "r15": 5, "rbp": 6, "pc": 7}),
    "aarch64": (22, {**{f"x{19 + i}": 10 + i for i in range(12)}, "pc": 21}),
}
FRAME_POINTERS = {"i386:x86-64": "rbp", "aarch64": "x29"}


def word_at(address: int) -> Any:
    return gdb.Value(address).cast(gdb.lookup_type("unsigned long").pointer()).dereference()


def load(atomic: Any) -> int:
    """The value of a std::atomic, whose fields depend on its type and on the C++ library."""
    memory = gdb.selected_inferior().read_memory(int(atomic.address), atomic.type.sizeof)
    return int.from_bytes(bytes(memory), "little")


def quoted(string: Any) -> str:
    """A std::string, escaped so that a terminal only displays it."""
    memory = gdb.selected_inferior().read_memory(int(string["_M_dataplus"]["_M_p"]), int(string["_M_string_length"]))
    return json.dumps(bytes(memory).decode(errors="replace"))


def base_of(value: Any, name: str) -> Any:
    return next(value[field] for field in value.type.fields() if field.is_base_class and name in field.name)


def items_of(intrusive_list: Any) -> Iterator[Any]:
    """Stops at a loop, which a program that was stopped in the middle of a change can have."""
    seen = set()
    item = intrusive_list["front_"]
    while int(item) != 0 and int(item) not in seen:
        seen.add(int(item))
        yield item.dereference()
        item = base_of(item.dereference(), "ListNode")["next_"]


def carriers() -> Iterator[Any]:
    try:
        schedulers = gdb.parse_and_eval("'bobbin::detail::(anonymous namespace)::schedulers'")
        schedulers["front_"]
    except gdb.error as error:
        raise gdb.GdbError(f"bobbin is not in this program, or was built without -g: {error}") from error
    for scheduler in items_of(schedulers):
        owned = scheduler["owned_carriers_"]["_M_impl"]
        pointer_type = owned["_M_start"].dereference().type.strip_typedefs().template_argument(0).pointer()
        for address in range(int(owned["_M_start"]), int(owned["_M_finish"]), 8):
            yield word_at(address).cast(pointer_type).dereference()


@dataclass
class VirtualThread:
    control: Any
    carrier: Any

    def id(self) -> int:
        return int(self.control["context"]["id"])

    def is_mounted(self) -> bool:
        return load(self.carrier["signs_"]["running_"]) == int(self.control.address)

    def saved_registers(self) -> int:
        return load(self.control["registers"]["registers_"])

    def frozen_frames(self) -> int:
        """Where a compact thread's frames are while they are off its stack, or 0."""
        return load(self.control["frozen"])

    def stack(self) -> range:
        stack = self.control["stack"]
        if int(stack["slab"]) == 0:
            return range(0)
        slab = stack["slab"].dereference()
        size = int(slab["stack_size_"])
        top = int(slab["base_"]) + (int(stack["slot"]) + 1) * (int(slab["guard_size_"]) + size)
        return range(top - size, top)

    def state(self) -> str:
        if not self.stack():
            return "not yet begun"
        reason = self.control["reason_"]
        name = str(gdb.Value(load(reason)).cast(reason.type.strip_typedefs().template_argument(0))).split("::k")[-1]
        if name == "None" or load(self.control["state_"]) & NEWS:
            return "running" if self.is_mounted() else "ready to run"
        awaited = load(self.control["object_"])
        detail = f" {awaited:#x}" if 0 < awaited < 2**63 else f" {2**64 - 1 - awaited}" if awaited else ""
        return f"waiting ({name}{detail})" + (", pinned" if self.is_mounted() else "")

    def __str__(self) -> str:
        name = self.control["context"]["name"]
        label = f" {quoted(name.dereference())}" if int(name) != 0 else ""
        return f"#{self.id()}{label} on {quoted(self.carrier['name_'])}: {self.state()}"


def virtual_threads() -> Iterator[VirtualThread]:
    for carrier in carriers():
        for name in ("residents_", "fresh_"):
            for control in items_of(carrier["roster_"][name]):
                yield VirtualThread(control, carrier)


@dataclass
class FrameId:
    sp: Any
    pc: Any


class ParkedUnwinder(gdb.unwinder.Unwinder):  # type: ignore
    """While `saved` is set, the context saved there is the caller of the first frame that is unwound.

    Frozen frames are unwound where they lie. One whose frame pointer leads back to `emptied` gets a twin as its caller,
    with that pointer moved."""

    def __init__(self) -> None:
        super().__init__("bobbin")
        self.saved = 0
        self.first_sp = 0
        self.emptied = range(0)

    def frame_pointer(self, frame: Any) -> int:
        return int(frame.read_register(FRAME_POINTERS[frame.architecture().name()]))

    def is_real(self, frame: Any) -> bool:
        if int(frame.read_register("sp")) == self.first_sp:
            return False
        return not self.emptied or self.frame_pointer(frame) not in self.emptied

    def twin_of(self, frame: Any) -> Any:
        info = frame.create_unwind_info(FrameId(frame.read_register("sp"), frame.read_register("pc")))
        for name in ("sp", "pc"):
            info.add_saved_register(name, frame.read_register(name))
        name = FRAME_POINTERS[frame.architecture().name()]
        moved = self.frame_pointer(frame) - self.emptied.start + self.saved
        info.add_saved_register(name, gdb.Value(moved).cast(frame.read_register(name).type))
        return info

    def __call__(self, frame: Any) -> Any:
        if not self.saved or self.is_real(frame):
            return None
        if int(frame.read_register("sp")) != self.first_sp:
            return self.twin_of(frame)
        size, places = SAVED_REGISTERS[frame.architecture().name()]
        info = frame.create_unwind_info(FrameId(gdb.Value(self.saved), frame.read_register("pc")))
        values = {name: word_at(self.saved + 8 * place) for name, place in places.items()}
        for name, value in {**values, "sp": gdb.Value(self.saved + 8 * size)}.items():
            info.add_saved_register(name, value.cast(frame.read_register(name).type))
        return info


UNWINDER = ParkedUnwinder()


def frames_from(frame: Any) -> Iterator[Any]:
    while frame is not None:
        yield frame
        frame = frame.older()


def print_frames(frames: Iterator[Any]) -> None:
    for number, frame in enumerate(frames):
        line = frame.find_sal()
        place = f" at {line.symtab.filename}:{line.line}" if line.symtab else ""
        print(f"  #{number:<3} {frame.pc():#018x} in {frame.name() or '??'}{place}")
        if "Carrier::thread_main" in (frame.name() or ""):
            return


@contextmanager
def on_carrier_of(thread: VirtualThread) -> Iterator[None]:
    kernel_id = int(thread.carrier["signs_"]["host_"]["_M_payload"]["_M_payload"]["_M_value"]["id"])
    selected = gdb.selected_thread()
    try:
        next(host for host in gdb.selected_inferior().threads() if host.ptid[1] == kernel_id).switch()
        yield
    finally:
        selected.switch()


def print_mounted_stack(thread: VirtualThread) -> None:
    with on_carrier_of(thread):
        print_frames(frames_from(gdb.newest_frame()))


def print_parked_stack(thread: VirtualThread) -> None:
    UNWINDER.first_sp = int(gdb.newest_frame().read_register("sp"))
    UNWINDER.saved = thread.frozen_frames() or thread.saved_registers()
    UNWINDER.emptied = range(thread.saved_registers(), thread.stack().stop) if thread.frozen_frames() else range(0)
    try:
        gdb.invalidate_cached_frames()
        if UNWINDER.saved:
            print_frames(filter(UNWINDER.is_real, frames_from(gdb.newest_frame())))
    finally:
        UNWINDER.saved = 0
        gdb.invalidate_cached_frames()


def live_stack_of(thread: VirtualThread) -> range:
    """The addresses of its frames."""
    stack = thread.stack()
    if not stack or thread.frozen_frames():
        return range(0)
    lowest = thread.saved_registers()
    if thread.is_mounted():
        with on_carrier_of(thread):
            lowest = int(gdb.newest_frame().read_register("sp")) - RED_ZONE
    return range(max(lowest, stack.start), stack.stop)


def segments_of(core: BinaryIO) -> list[tuple[range, int]]:
    """The addresses that each segment of an ELF file holds, and where it is in the file."""
    table, _, _, _, entry_size, count = struct.unpack_from("<QQIHHH", core.read(64), 32)
    core.seek(table)
    entries = [struct.unpack_from("<IIQQQQ", core.read(entry_size)) for _ in range(count)]
    return [(range(start, start + size), offset) for kind, _, offset, start, _, size in entries if kind == PT_LOAD]


class Gcore(gdb.Command):  # type: ignore
    """Save a core file that has the stacks of virtual threads.

    Usage: bobbin gcore FILE
    gdb's own gcore gives up on a mapping at its first guard region, and so loses them."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("usage: bobbin gcore FILE")
        gdb.execute(f"gcore {argument}")
        with open(os.path.expanduser(argument), "r+b") as core:
            segments = segments_of(core)
            for stack in filter(None, map(live_stack_of, virtual_threads())):
                addresses, offset = next(segment for segment in segments if stack.start in segment[0])
                core.seek(offset + stack.start - addresses.start)
                core.write(gdb.selected_inferior().read_memory(stack.start, len(stack)))


class Threads(gdb.Command):  # type: ignore
    """List the virtual threads, each with its carrier and its state."""

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        for thread in virtual_threads():
            print(thread)


class Backtrace(gdb.Command):  # type: ignore
    """Print the stacks of the virtual threads with these ids, or of all.

    Usage: bobbin bt [ID]..."""

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        wanted = set(arguments.split())
        threads = [thread for thread in virtual_threads() if not wanted or str(thread.id()) in wanted]
        if missing := wanted - {str(thread.id()) for thread in threads}:
            raise gdb.GdbError(f"there is no virtual thread {', '.join(sorted(missing))}")
        for thread in threads:
            print(thread)
            (print_mounted_stack if thread.is_mounted() else print_parked_stack)(thread)


class Bobbin(gdb.Command):  # type: ignore
    """Show bobbin's virtual threads."""


gdb.unwinder.register_unwinder(None, UNWINDER, replace=True)
Bobbin("bobbin", gdb.COMMAND_STACK, gdb.COMPLETE_NONE, True)
Threads("bobbin threads", gdb.COMMAND_STACK)
Backtrace("bobbin bt", gdb.COMMAND_STACK)
Gcore("bobbin gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)
