# What the shared libraries export. docs/installing.md explains, and tests/package/exports_test.sh checks the lists.

# All of namespace bobbin is exported, but of bobbin::detail only these, which the public headers call,
set(BOBBIN_DETAIL_FOR_HEADERS
    AsyncStage Backoff Batch Binding BindingKey BindingScope CapturedBindings CircuitCall Completion CompletionQueue
    CoroutineNode DeadlineScope DeleteSocket ExecutorAwaiter ForkNode FutureBase FutureSubscriber Gather JobNode
    LocalKey Lock ManagedBlock Node NodeAwaiter PendingTokens Pipeline PlainJob PromiseNode QueueCore SocketBase Stage
    StopBinding StopLink StopListener StopScope StopState Timer TokenScope UntypedLease UntypedPool
    allocate_block current_stop_state default_executor execute_or_fail for_each_chunk free_block gather publish
    report_caught report_uncaught require_valid run_offloaded start_alarm start_broadcaster start_thread throw_unbound)

# and these, for the other libraries and the command of the same release.
set(BOBBIN_DETAIL_FOR_OURSELVES
    BlockingPool Component Descriptor NameScope Parker SocketCall WaitQueue Watchlist
    add_helper_callback as_carrier call_unnested check_socket_result connect_to_path control_folder control_path
    enter_socket_call event_demand forget_initializer forget_platform_threads forked_child in_quotes
    init_platform_context init_platform_parker is_helper_thread list_folder lookup_pool note_initializer
    open_platform_locals panic parse_events parse_positive publish_platform_wait read_name read_system_file report_wait
    require split stack_of throw_cancelled throw_system_error uses_pthread_contexts wait_in_queue wake_helper
    withdraw_platform_wait within_real_time write_all write_to_stderr)

# bobbin_symbol_patterns(OUT NAME...)
# Each NAME is a pattern for what follows "bobbin" in a mangled name. OUT matches the functions, variables, members with
# any qualifier, type information, virtual tables and thunks that start so.
function(bobbin_symbol_patterns out)
  set(patterns "")
  foreach(name IN LISTS ARGN)
    foreach(kind IN ITEMS N N[KRO] NK[RO] T[ISV]N Thn*_N)
      string(APPEND patterns "    _Z${kind}6bobbin${name}*;\n")
    endforeach()
  endforeach()
  set(${out} "${patterns}" PARENT_SCOPE)
endfunction()

function(bobbin_detail_patterns out)
  set(names "")
  foreach(name IN LISTS ARGN)
    string(LENGTH ${name} length)
    list(APPEND names 6detail${length}${name})
  endforeach()
  bobbin_symbol_patterns(patterns ${names})
  set(${out} "${patterns}" PARENT_SCOPE)
endfunction()

function(bobbin_use_version_script target text)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(GENERATE OUTPUT "${script}" CONTENT "${text}")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# bobbin_export_api(TARGET)
function(bobbin_export_api target)
  bobbin_symbol_patterns(api [1-57-9] 6[!d])
  bobbin_detail_patterns(for_headers ${BOBBIN_DETAIL_FOR_HEADERS})
  bobbin_detail_patterns(for_ourselves ${BOBBIN_DETAIL_FOR_OURSELVES})
  bobbin_use_version_script(${target} "\
BOBBIN_${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} {\n  global:\n${api}${for_headers}};
BOBBIN_PRIVATE {\n  global:\n${for_ourselves}    bobbin_own_context;\n    bobbin_platform_locals;\n  local: *;\n};\n")
endfunction()

# bobbin_export_public_names(TARGET)
# For the libraries whose headers call nothing in bobbin::detail.
function(bobbin_export_public_names target)
  bobbin_symbol_patterns(api [1-57-9] 6[!d])
  bobbin_use_version_script(${target}
    "BOBBIN_${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} {\n  global:\n${api}  local: *;\n};\n")
endfunction()

# bobbin_export_hooks(TARGET)
# The names of libc stay without a version, to match whichever a program asks for. Two variables are shared with libbobbin.
function(bobbin_export_hooks target)
  bobbin_use_version_script(${target} "{ global: _ZN6bobbin6detail12forked_childE; _ZN6bobbin6detail21uses_pthread_contextsE; local: _Z*; };\n")
endfunction()
