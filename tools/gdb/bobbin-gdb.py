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
WAKEUPS = 3  # Parker::kWakeups: the bits of Parker::state_ that are pending wake-ups

# SavedRegisters of src/context/switch.hpp: its size, and each register's offset, in words.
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


def elements_of(vector: Any) -> Iterator[Any]:
    start, finish = vector["_M_impl"]["_M_start"], vector["_M_impl"]["_M_finish"]
    return ((start + index).dereference() for index in range(int(finish - start)))


def schedulers() -> Iterator[Any]:
    try:
        listed = gdb.parse_and_eval("'bobbin::detail::(anonymous namespace)::schedulers'")
        listed["front_"]
    except gdb.error as error:
        raise gdb.GdbError(f"bobbin is not in this program, or was built without -g: {error}") from error
    return items_of(listed)


def is_fallback() -> bool:
    return bool(gdb.parse_and_eval("'bobbin::detail::uses_pthread_contexts'"))


def pointee(address: int, type_name: str) -> Any:
    return gdb.Value(address).cast(gdb.lookup_type(f"bobbin::detail::{type_name}").pointer()).dereference()


@dataclass
class VirtualThread:
    control: Any

    def id(self) -> int:
        return int(self.control["context"]["id"])

    def carrier(self) -> Any:
        """The one that it runs on or last ran on, or None."""
        address = load(self.control["carrier"])
        return pointee(address, "Carrier") if address else None

    def is_mounted(self) -> bool:
        carrier = self.carrier()
        return carrier is not None and load(carrier["heartbeat_"]["running_"]) == int(self.control.address)

    def kernel_id(self) -> int:
        """Of the platform thread that has its registers, or 0."""
        if is_fallback():
            return load(self.control["execution"]["baton_"].dereference()["kernel_id"])
        return load(self.carrier()["own_kernel_id_"]) if self.is_mounted() else 0

    def saved_registers(self) -> int:
        return load(self.control["execution"]["registers_"])

    def compacted_frames(self) -> int:
        """The address of the heap copy of a compacted thread's frames, or 0."""
        return load(self.control["compacted"])

    def stack(self) -> range:
        """With the thread's block, which lies above the frames."""
        stack = self.control["stack"]
        if int(stack["slab"]) == 0:
            return range(0)
        slab = stack["slab"].dereference()
        size = int(slab["slot_size_"])
        top = int(slab["base_"]) + (int(stack["slot"]) + 1) * (int(slab["guard_size_"]) + size)
        return range(top - size, top)

    def state(self) -> str:
        if self.carrier() is None:
            return "not yet begun"
        reason = self.control["reason_"]
        name = str(gdb.Value(load(reason)).cast(reason.type.strip_typedefs().template_argument(0))).split("::k")[-1]
        if name == "None" or load(self.control["state_"]) & WAKEUPS:
            return "running" if self.is_mounted() else "ready to run"
        awaited = load(self.control["object_"])
        detail = f" {awaited:#x}" if 0 < awaited < 2**63 else f" {2**64 - 1 - awaited}" if awaited else ""
        return f"waiting ({name}{detail})" + (", pinned" if self.is_mounted() else "")

    def __str__(self) -> str:
        name = self.control["context"]["name"]
        label = f" {quoted(name.dereference())}" if int(name) != 0 else ""
        place = f" on {quoted(self.carrier()['name_'])}" if self.is_mounted() else ""
        return f"#{self.id()}{label}{place}: {self.state()}"


def virtual_threads() -> Iterator[VirtualThread]:
    for scheduler in schedulers():
        fields = gdb.lookup_type("bobbin::detail::ThreadControl").fields()
        offset = next(field.bitpos // 8 for field in fields if field.is_base_class and "InRegistry" in field.name)
        for shard in elements_of(scheduler["registry_"]["shards_"]):
            for node in items_of(shard["threads_"]):
                yield VirtualThread(pointee(int(node.address) - offset, "ThreadControl"))


@dataclass
class FrameId:
    sp: Any
    pc: Any


class ParkedUnwinder(gdb.unwinder.Unwinder):  # type: ignore
    """While `saved` is set, the context saved there is the caller of the first frame that is unwound.

    Compacted frames are unwound in their copy on the heap. A frame whose frame pointer still points into `emptied`, the
    original stack, is hidden, and its caller is a duplicate of it with that pointer relocated."""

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

    def relocated(self, frame: Any) -> Any:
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
            return self.relocated(frame)
        size, offsets = SAVED_REGISTERS[frame.architecture().name()]
        info = frame.create_unwind_info(FrameId(gdb.Value(self.saved), frame.read_register("pc")))
        values = {name: word_at(self.saved + 8 * offset) for name, offset in offsets.items()}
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
        if "Context::enter" in (frame.name() or ""):
            return


@contextmanager
def on_platform_thread(kernel_id: int) -> Iterator[None]:
    selected = gdb.selected_thread()
    try:
        next(host for host in gdb.selected_inferior().threads() if host.ptid[1] == kernel_id).switch()
        yield
    finally:
        selected.switch()


def print_mounted_stack(thread: VirtualThread) -> None:
    with on_platform_thread(thread.kernel_id()):
        print_frames(frames_from(gdb.newest_frame()))


def print_parked_stack(thread: VirtualThread) -> None:
    UNWINDER.first_sp = int(gdb.newest_frame().read_register("sp"))
    UNWINDER.saved = thread.compacted_frames() or thread.saved_registers()
    UNWINDER.emptied = range(thread.saved_registers(), thread.stack().stop) if thread.compacted_frames() else range(0)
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
    if not stack or thread.compacted_frames():
        return range(0)
    lowest = thread.saved_registers()
    if thread.kernel_id():
        with on_platform_thread(thread.kernel_id()):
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
    """List the virtual threads, each with its state."""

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
            (print_mounted_stack if thread.kernel_id() else print_parked_stack)(thread)


def thread_local_of(thread: VirtualThread, name: str) -> Any:
    """Every thread has its copy at the same distance from its thread pointer. That is measured on the main one."""
    if thread.compacted_frames() or thread.carrier() is None:
        raise gdb.GdbError("the thread has no variables now: it has not begun, or its stack has been compacted")
    if is_fallback():
        with on_platform_thread(thread.kernel_id()):
            return gdb.parse_and_eval(name).address.dereference()
    layout = gdb.parse_and_eval("'bobbin::detail::glibc::layout'")
    with on_platform_thread(gdb.selected_inferior().pid):
        address = gdb.parse_and_eval(name).address
        descriptor = int.from_bytes(gdb.selected_thread().handle(), "little")
    offset = int(address) - descriptor + int(layout["descriptor"]["begin"])
    block = layout["block"]
    if not int(block["begin"]) <= offset < int(block["end"]):
        raise gdb.GdbError(f"{name} is not thread-local, or is a plug-in's and lies on the heap")
    own = int(thread.control["execution"]["thread_pointer_"]) + offset
    return gdb.Value(own).cast(address.type).dereference()


class Print(gdb.Command):  # type: ignore
    """Print a virtual thread's copy of a thread_local variable.

    Usage: bobbin print ID NAME"""

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        wanted, _, name = arguments.strip().partition(" ")
        if not name:
            raise gdb.GdbError("usage: bobbin print ID NAME")
        thread = next((thread for thread in virtual_threads() if str(thread.id()) == wanted), None)
        if thread is None:
            raise gdb.GdbError(f"there is no virtual thread {wanted}")
        print(f"{name} of #{wanted} = {thread_local_of(thread, name)}")


class Bobbin(gdb.Command):  # type: ignore
    """Show bobbin's virtual threads."""


gdb.unwinder.register_unwinder(None, UNWINDER, replace=True)
Bobbin("bobbin", gdb.COMMAND_STACK, gdb.COMPLETE_NONE, True)
Threads("bobbin threads", gdb.COMMAND_STACK)
Backtrace("bobbin bt", gdb.COMMAND_STACK)
Print("bobbin print", gdb.COMMAND_DATA)
Gcore("bobbin gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)
