// The assembly is outside any function, since a compiler may add code even to a naked one: g++ 12 adds a canary under
// -fstack-protector-all. src/stack/CMakeLists.txt has the options that this file needs.
//
// Both stacks have the same layout at the moment the stack pointer changes, so the unwind rules hold throughout.
//
// A new stack is entered by a jump, and its last switch is entered by one too. The call that started it is thus paired
// with one return, and the processor's predictions of return addresses stay in step.

#include "stack/switch.hpp"

#include <cstddef>

namespace bobbin::detail {

#ifdef __x86_64__

static_assert(offsetof(SavedRegisters, x87_control) == 4 && offsetof(SavedRegisters, pc) == 56);

asm(R"(
  .pushsection .text.bobbin_switch_stack, "ax", @progbits
  .globl bobbin_switch_stack
  .type bobbin_switch_stack, @function
  .p2align 6
bobbin_switch_stack:
  .cfi_startproc
  endbr64
  .irp register, rbp, r15, r14, r13, r12, rbx
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
  .endr
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  stmxcsr (%rsp)
  fnstcw 4(%rsp)

  mov %rsp, %rax
  mov %rsi, %rdx
  mov %rdi, %rsp

  ldmxcsr (%rsp)
  fldcw 4(%rsp)
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  .irp register, rbx, r12, r13, r14, r15, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
  .endr
  lea .Lstack_base(%rip), %rcx
  cmp %rcx, (%rsp)
  je 1f
  ret
1:
  mov %rax, %rdi  # rsi still holds the data
  jmp *%rbx
  .cfi_endproc
  .size bobbin_switch_stack, . - bobbin_switch_stack

  .type bobbin_stack_start, @function
bobbin_stack_start:
  .cfi_startproc
  .cfi_undefined %rip
  nop  # an unwinder looks up the byte before a return address
  .globl bobbin_stack_base
  .hidden bobbin_stack_base
bobbin_stack_base:
.Lstack_base:
  ud2
  .cfi_endproc
  .size bobbin_stack_start, . - bobbin_stack_start
  .popsection
)");

#else

static_assert(offsetof(SavedRegisters, general) == 80 && sizeof(SavedRegisters) == 176);

asm(R"(
  .pushsection .text.bobbin_switch_stack, "ax", %progbits
  .macro bobbin_save first, second, offset
    stp \first, \second, [sp, \offset]
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
  .endm
  .macro bobbin_load first, second, offset
    ldp \first, \second, [sp, \offset]
    .cfi_restore \first
    .cfi_restore \second
  .endm
  .macro bobbin_each_pair action
    \action d8, d9, 16
    \action d10, d11, 32
    \action d12, d13, 48
    \action d14, d15, 64
    \action x19, x20, 80
    \action x21, x22, 96
    \action x23, x24, 112
    \action x25, x26, 128
    \action x27, x28, 144
    \action x29, x30, 160
  .endm

  .globl bobbin_switch_stack
  .type bobbin_switch_stack, %function
  .p2align 6
bobbin_switch_stack:
  .cfi_startproc
  hint 34  // bti c
  sub sp, sp, 176
  .cfi_adjust_cfa_offset 176
  bobbin_each_pair bobbin_save
  mrs x9, fpcr
  str x9, [sp]

  mov x10, sp
  mov sp, x0
  mov x0, x10

  ldr x10, [sp]
  cmp x9, x10
  b.eq 1f
  msr fpcr, x10  // only if it differs, since this drains the pipeline on some cores
1:
  bobbin_each_pair bobbin_load
  add sp, sp, 176
  .cfi_adjust_cfa_offset -176
  adr x9, .Lstack_base
  cmp x9, x30
  b.eq 2f
  ret
2:
  mov x16, x19  // a branch by way of x16 may land on a function's own bti
  br x16
  .cfi_endproc
  .size bobbin_switch_stack, . - bobbin_switch_stack

  .type bobbin_stack_start, %function
bobbin_stack_start:
  .cfi_startproc
  .cfi_undefined x30
  nop  // an unwinder looks up the byte before a return address
  .globl bobbin_stack_base
  .hidden bobbin_stack_base
bobbin_stack_base:
.Lstack_base:
  brk 0
  .cfi_endproc
  .size bobbin_stack_start, . - bobbin_stack_start
  .popsection
)");

#endif

}  // namespace bobbin::detail
