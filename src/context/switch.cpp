// The assembly is outside any function, since a compiler may add code even to a naked one: g++ 12 adds a canary under
// -fstack-protector-all. src/context/CMakeLists.txt has the options that this file needs.
//
// Both stacks have the same layout at the moment the stack pointer changes, so the unwind rules hold throughout.
//
// A new stack is entered by a jump, and makes its last switch by a jump too. So the call that started it is paired with
// exactly one return, and the processor's return predictor stays in step.

#include "context/switch.hpp"

#include <cstddef>

namespace bobbin::detail {

#ifdef __x86_64__

static_assert(offsetof(SavedRegisters, x87_control) == 4 && offsetof(SavedRegisters, pc) == 56);

asm(R"(
  .pushsection .text.bobbin_switch_stack, "ax", @progbits
  .macro bobbin_save_registers
    .irp register, rbp, r15, r14, r13, r12, rbx
      push %\register
      .cfi_adjust_cfa_offset 8
      .cfi_rel_offset %\register, 0
    .endr
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov %rsp, (%rdi)
  .endm

  .globl bobbin_switch_stack
  .type bobbin_switch_stack, @function
  .p2align 6
bobbin_switch_stack:
  .cfi_startproc
  endbr64
  bobbin_save_registers
  mov %rsi, %rsp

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
  mov %r12, %rdi
  mov %r13, %rsi
  jmp *%rbx
  .cfi_endproc
  .size bobbin_switch_stack, . - bobbin_switch_stack

  .globl bobbin_call_suspended
  .type bobbin_call_suspended, @function
bobbin_call_suspended:
  .cfi_startproc
  endbr64
  bobbin_save_registers
  mov %rdx, %rdi
  call *%rsi
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size bobbin_call_suspended, . - bobbin_call_suspended

  .globl bobbin_call_on_behalf
  .type bobbin_call_on_behalf, @function
bobbin_call_on_behalf:
  .cfi_startproc
  endbr64
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbx, 0
  mov %rdi, %rbx
  mov %rdx, %rdi
  .cfi_remember_state
  .cfi_def_cfa %rbx, 64
  .cfi_offset %rbp, -16
  .cfi_offset %r15, -24
  .cfi_offset %r14, -32
  .cfi_offset %r13, -40
  .cfi_offset %r12, -48
  .cfi_offset %rbx, -56
  call *%rsi
  .cfi_restore_state
  pop %rbx
  .cfi_adjust_cfa_offset -8
  .cfi_restore %rbx
  ret
  .cfi_endproc
  .size bobbin_call_on_behalf, . - bobbin_call_on_behalf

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
  .macro bobbin_describe first, second, offset
    .cfi_offset \first, \offset - 176
    .cfi_offset \second, \offset - 168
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
  .macro bobbin_save_registers
    sub sp, sp, 176
    .cfi_adjust_cfa_offset 176
    bobbin_each_pair bobbin_save
    mrs x9, fpcr
    str x9, [sp]
    mov x10, sp
    stlr x10, [x0]
  .endm

  .globl bobbin_switch_stack
  .type bobbin_switch_stack, %function
  .p2align 6
bobbin_switch_stack:
  .cfi_startproc
  hint 34  // bti c
  bobbin_save_registers
  mov sp, x1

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
  mov x0, x20
  mov x1, x21
  mov x16, x19  // a branch by way of x16 may land on a function's own bti
  br x16
  .cfi_endproc
  .size bobbin_switch_stack, . - bobbin_switch_stack

  .globl bobbin_call_suspended
  .type bobbin_call_suspended, %function
bobbin_call_suspended:
  .cfi_startproc
  hint 34
  bobbin_save_registers
  mov x0, x2
  blr x1
  bobbin_each_pair bobbin_load
  add sp, sp, 176
  .cfi_adjust_cfa_offset -176
  ret
  .cfi_endproc
  .size bobbin_call_suspended, . - bobbin_call_suspended

  .globl bobbin_call_on_behalf
  .type bobbin_call_on_behalf, %function
bobbin_call_on_behalf:
  .cfi_startproc
  hint 34
  sub sp, sp, 16
  .cfi_adjust_cfa_offset 16
  bobbin_save x19, x30, 0
  mov x19, x0
  mov x0, x2
  .cfi_remember_state
  .cfi_def_cfa x19, 176
  bobbin_each_pair bobbin_describe
  blr x1
  .cfi_restore_state
  bobbin_load x19, x30, 0
  add sp, sp, 16
  .cfi_adjust_cfa_offset -16
  ret
  .cfi_endproc
  .size bobbin_call_on_behalf, . - bobbin_call_on_behalf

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
