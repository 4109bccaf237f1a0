#include "stack/execution_context.hpp"

namespace bobbin::detail {

FirstFrame::FirstFrame(void (*body)(Transfer)) noexcept {
  std::byte* top = bytes_.data() + bytes_.size();
  size_ = top - static_cast<std::byte*>(boost::context::detail::make_fcontext(top, bytes_.size(), body));
}

#ifdef __x86_64__
// jump_fcontext is called but leaves by a jump. The processor's record of return addresses would then be one out, and
// it would mispredict every return after a switch. So this enters by a jump too, and pairs its own call with a return.
[[gnu::naked]] Transfer ExecutionContext::jump(void* /*to*/, void* /*data*/) noexcept {
  asm(R"(
    lea 1f(%rip), %rax
    push %rax
    .cfi_adjust_cfa_offset 8
    jmp *jump_fcontext@GOTPCREL(%rip)
    .cfi_adjust_cfa_offset -8
    nop  # an unwinder looks up the byte before a return address
1:  ret
  )");
}
#else
Transfer ExecutionContext::jump(void* to, void* data) noexcept {
  return boost::context::detail::jump_fcontext(to, data);
}
#endif

}  // namespace bobbin::detail
