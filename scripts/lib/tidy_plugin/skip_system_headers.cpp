// A plugin for clang-tidy 19, whose checks walk every declaration of the system's headers and then drop what they find
// there. This confines the walk to the project's own declarations. It hides nothing from the compiler or the analyzer.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <memory>
#include <string>
#include <vector>

namespace {

class ScopeSetter final : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& unit) override {
    std::vector<clang::Decl*> own;
    for (clang::Decl* declaration : unit.getTranslationUnitDecl()->decls()) {
      if (!unit.getSourceManager().isInSystemHeader(declaration->getLocation())) own.push_back(declaration);
    }
    unit.setTraversalScope(own);
  }
};

class SkipSystemHeaders final : public clang::PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const clang::CompilerInstance& /*compiler*/, const std::vector<std::string>& /*words*/) override {
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<ScopeSetter>();
  }
};

const clang::FrontendPluginRegistry::Add<SkipSystemHeaders> registration("skip-system-headers", "");

}  // namespace
