;; The few replacements for C functions that need a thread's own state, or that are called too
;; often to ask the host. Every thread is an instance of its own, so globals are thread-local.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__indirect_function_table" (table 0 funcref))
  (import "env" "__stack_pointer" (global $stack_pointer (mut i32)))
  (import "GOT.mem" "errno" (global $errno i32))
  (import "host" "linux_errno" (func $linux_errno (param i32) (result i32)))
  (import "host" "catch_signal" (func $catch_signal (param i32 i32) (result i32)))
  (import "host" "wake_waiter" (func $wake_waiter (param i32)))
  (import "host" "start_thread" (func $start_thread (param i32 i32 i32 i32) (result i32)))
  (import "host" "zoned_localtime" (func $zoned_localtime (param i32 i32) (result i32)))
  (import "host" "zoned_mktime" (func $zoned_mktime (param i32) (result i64)))
  (import "original" "localtime_r" (func $utc_localtime (param i32 i32) (result i32)))
  (import "original" "mktime" (func $utc_mktime (param i32) (result i64)))
  (import "host" "format_time" (func $format_time (param i32 i32 i32 i32) (result i32)))
  (import "host" "no_local_time" (func $no_local_time))
  (import "original" "wcsftime" (func $wcsftime (param i32 i32 i32 i32) (result i32)))
  (import "host" "database_name" (func $database_name (param i32) (result i32)))
  (import "original" "sqlite3_open_v2" (func $sql_open (param i32 i32 i32 i32) (result i32)))
  (import "original" "isDate" (func $sql_date (param i32 i32 i32 i32) (result i32)))
  (import "original" "sqlite3_value_text" (func $sql_text (param i32) (result i32)))
  (import "original" "PyLong_AsSsize_t" (func $as_size (param i32) (result i32)))
  (import "original" "PyNumber_AsSsize_t" (func $index_as_size (param i32 i32) (result i32)))
  (import "original" "malloc" (func $malloc (param i32) (result i32)))
  (import "original" "free" (func $free (param i32)))
  (import "original" "PyErr_SetInterruptEx" (func $set_interrupt (param i32) (result i32)))
  (import "original" "PyThreadState_GetUnchecked" (func $thread_state (result i32)))
  (import "original" "PyGILState_Ensure" (func $take_global_lock (result i32)))
  (import "original" "PyErr_Clear" (func $clear_error))
  (import "original" "PyObject_CallNoArgs" (func $call (param i32) (result i32)))
  (import "original" "PyObject_CallOneArg" (func $call_with (param i32 i32) (result i32)))
  (import "original" "PyErr_GetRaisedException" (func $take_error (result i32)))
  (import "original" "Py_DecRef" (func $let_go (param i32)))
  (import "original" "PyErr_SetFromErrnoWithFilenameObjects"
    (func $raise_from_errno (param i32 i32 i32) (result i32)))
  (import "original" "pthread_self" (func $main_thread (result i32)))
  (import "original" "pthread_getspecific" (func $main_get (param i32) (result i32)))
  (import "original" "pthread_setspecific" (func $main_set (param i32 i32) (result i32)))
  (import "original" "pthread_attr_init" (func $attr_init (param i32) (result i32)))

  ;; A thread's identity is the address of its values for pthread keys. The main thread has 0.
  (global $thread (mut i32) (i32.const 0))
  (global $stack_low (mut i32) (i32.const 0))
  (global $stack_size (mut i32) (i32.const 0))

  (func (export "enter_thread") (param $thread i32) (param $low i32) (param $size i32)
    (global.set $thread (local.get $thread))
    (global.set $stack_low (local.get $low))
    (global.set $stack_size (local.get $size))
    (global.set $stack_pointer (i32.add (local.get $low) (local.get $size))))

  ;; `begin` returns the program as a callable. Called from here, it has no frame of ours below it.
  (func (export "run_program") (param $begin i32) (param $conclude i32) (param $shut_down i32)
    (local $program i32) (local $error i32)
    (if (local.tee $program (call $call (local.get $begin)))
      (then (drop (call $call (local.get $program)))))
    (if (local.tee $error (call $take_error))
      (then (drop (call $call_with (local.get $conclude) (local.get $error)))))
    (call $clear_error)
    (call $let_go (local.get $error))
    (call $let_go (local.get $program))
    (drop (call $call (local.get $shut_down)))
    (unreachable))

  ;; A thread's block of 1 MiB holds its own values and then its stack.
  (func (export "pthread_create")
    (param $identity i32) (param i32) (param $function i32) (param $argument i32) (result i32)
    (local $block i32)
    (local.set $block (call $malloc (i32.const 0x100000)))
    (if (i32.eqz (local.get $block)) (then (return (i32.const 6))))
    (i32.store (local.get $identity) (local.get $block))
    (if (call $start_thread
          (local.get $block) (i32.const 0x100000) (local.get $function) (local.get $argument))
      (then (call $free (local.get $block)) (return (i32.const 6))))
    (i32.const 0))

  (func (export "run_thread") (param $function i32) (param $argument i32)
    (drop (call_indirect (param i32) (result i32) (local.get $argument) (local.get $function)))
    (call $free (global.get $thread)))

  ;; CPython joins a thread only after its last words, and nothing else runs between those and
  ;; its end.
  (func (export "pthread_join") (param i32 i32) (result i32) (i32.const 0))
  (func (export "pthread_detach") (param i32) (result i32) (i32.const 0))

  ;; An interrupted function may be using the 128 bytes below the stack pointer.
  (func $move_stack (param $by i32)
    (global.set $stack_pointer (i32.add (global.get $stack_pointer) (local.get $by))))

  ;; The C handlers are kept from 0x80400. Those that CPython began with are not among them.
  (func (export "signal") (param $number i32) (param $handler i32) (result i32)
    (local $slot i32)
    (if (call $catch_signal (local.get $number) (local.get $handler)) (then (return (i32.const -1))))
    (i32.load offset=0x80400 (local.tee $slot (i32.shl (local.get $number) (i32.const 2))))
    (i32.store offset=0x80400 (local.get $slot) (local.get $handler)))

  (func (export "deliver_signal") (param $number i32)
    (local $handler i32)
    (call $move_stack (i32.const -256))
    (if (local.tee $handler (i32.load offset=0x80400 (i32.shl (local.get $number) (i32.const 2))))
      (then (call_indirect (param i32) (local.get $number) (local.get $handler)))
      (else (drop (call $set_interrupt (local.get $number)))))
    (call $move_stack (i32.const 256)))

  (func (export "call_from_anywhere") (param $callable i32)
    (call $move_stack (i32.const -256))
    (if (i32.eqz (call $thread_state)) (then (drop (call $take_global_lock))))
    (call $clear_error)
    (drop (call $call (local.get $callable))))

  ;; The host leaves a note at `layout.py`'s address, in the stack that we no longer use.
  (func $has_time_zone (result i32) (i32.load8_u (i32.const 0x80000)))

  (func (export "localtime_r") (param i32 i32) (result i32)
    (if (result i32) (call $has_time_zone)
      (then (call $zoned_localtime (local.get 0) (local.get 1)))
      (else (call $utc_localtime (local.get 0) (local.get 1)))))

  (func (export "mktime") (param i32) (result i64)
    (if (result i64) (call $has_time_zone)
      (then (call $zoned_mktime (local.get 0)))
      (else (call $utc_mktime (local.get 0)))))

  (func (export "wcsftime") (param i32 i32 i32 i32) (result i32)
    (local $length i32)
    (local.tee $length (call $wcsftime (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
    (if (result i32)
      (then (local.get $length))
      (else (call $format_time (local.get 0) (local.get 1) (local.get 2) (local.get 3)))))

  (func (export "sqlite3_open_v2") (param $name i32) (param i32) (param $flags i32) (param i32)
    (result i32)
    (if (i32.and (local.get $flags) (i32.const 0x40)) ;; the name may be a URI
      (then (local.set $name (call $database_name (local.get $name)))))
    (call $sql_open (local.get $name) (local.get 1) (local.get $flags) (local.get 3)))

  ;; This SQLite gives NULL for the modifiers 'localtime' and 'utc'. In UTC they change nothing.
  (func $is_zone_modifier (param $text i32) (result i32)
    (i32.or
      (i32.eq (i32.or (i32.load (local.get $text)) (i32.const 0x202020)) (i32.const 0x637475))
      (i32.and
        (i64.eq (i64.or (i64.load (local.get $text)) (i64.const 0x2020202020202020))
                (i64.const 0x6d69746c61636f6c))
        (i32.eq (i32.or (i32.load16_u offset=8 (local.get $text)) (i32.const 0x20))
                (i32.const 0x65)))))

  (func (export "isDate") (param $context i32) (param $count i32) (param $values i32)
    (param $date i32) (result i32)
    (local $index i32) (local $kept i32) (local $value i32)
    (call $move_stack (i32.const -4096))
    (block $done (loop $next
      (br_if $done (i32.ge_s (local.get $index) (local.get $count)))
      (local.set $value
        (i32.load (i32.add (local.get $values) (i32.shl (local.get $index) (i32.const 2)))))
      (block $left_out
        (if (local.get $index) (then
          (if (call $is_zone_modifier (call $sql_text (local.get $value))) (then
            (br_if $left_out (i32.eqz (call $has_time_zone)))
            (call $no_local_time)))))
        (i32.store (i32.add (global.get $stack_pointer) (i32.shl (local.get $kept) (i32.const 2)))
                   (local.get $value))
        (local.set $kept (i32.add (local.get $kept) (i32.const 1))))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br $next)))
    (call $sql_date
      (local.get $context) (local.get $kept) (global.get $stack_pointer) (local.get $date))
    (call $move_stack (i32.const 4096)))

  ;; Programs use sys.maxsize and its like as infinity. Where a number is a limit, `linker.py` has
  ;; these two take any from 2**40 up for the largest size. An int has its digits' count at 8.
  (func $is_endless (param $number i32) (result i32)
    (local $digits i32)
    (if (i32.eqz (i32.and (i32.load offset=84 (i32.load offset=4 (local.get $number)))
                          (i32.const 0x1000000)))
      (then (return (i32.const 0))))
    (local.set $digits (i32.shr_u (i32.load offset=8 (local.get $number)) (i32.const 3)))
    (if (result i32) (i32.eq (local.get $digits) (i32.const 2))
      (then (i32.ge_u (i32.load offset=16 (local.get $number)) (i32.const 1024)))
      (else (i32.gt_u (local.get $digits) (i32.const 2)))))

  (func (export "PyLong_AsSsize_t for a limit") (param $number i32) (result i32)
    (if (result i32) (call $is_endless (local.get $number))
      (then (call $index_as_size (local.get $number) (i32.const 0)))
      (else (call $as_size (local.get $number)))))

  (func (export "PyNumber_AsSsize_t for a limit") (param $number i32) (param $error i32) (result i32)
    (call $index_as_size (local.get $number)
      (select (i32.const 0) (local.get $error) (call $is_endless (local.get $number)))))

  (func (export "pthread_self") (result i32)
    (if (result i32) (global.get $thread) (then (global.get $thread)) (else (call $main_thread))))

  (func $slot (param $key i32) (result i32)
    (i32.add (global.get $thread) (i32.shl (local.get $key) (i32.const 2))))

  (func (export "pthread_getspecific") (param $key i32) (result i32)
    (if (result i32) (global.get $thread)
      (then (i32.load (call $slot (local.get $key))))
      (else (call $main_get (local.get $key)))))

  (func (export "pthread_setspecific") (param $key i32) (param $value i32) (result i32)
    (if (result i32) (global.get $thread)
      (then (i32.store (call $slot (local.get $key)) (local.get $value)) (i32.const 0))
      (else (call $main_set (local.get $key) (local.get $value)))))

  (func (export "pthread_getattr_np") (param i32) (param $attributes i32) (result i32)
    (call $attr_init (local.get $attributes)))

  (func (export "pthread_attr_getstack") (param i32) (param $low i32) (param $size i32) (result i32)
    (i32.store (local.get $low) (global.get $stack_low))
    (i32.store (local.get $size) (global.get $stack_size))
    (i32.const 0))

  ;; Threads change places only where they wait, which they never do inside a mutex.
  (func (export "pthread_mutex_lock") (export "pthread_mutex_trylock")
    (export "pthread_mutex_unlock") (param i32) (result i32) (i32.const 0))

  ;; The host counts a condition's waiters in its first word.
  (func (export "pthread_cond_signal") (param $condition i32) (result i32)
    (if (i32.load (local.get $condition)) (then (call $wake_waiter (local.get $condition))))
    (i32.const 0))

  ;; C code compares errno with WASI's numbers, but programs must see Linux's.
  (func (export "PyErr_SetFromErrnoWithFilenameObjects") (param i32 i32 i32) (result i32)
    (local $saved i32)
    (local.set $saved (i32.load (global.get $errno)))
    (i32.store (global.get $errno) (call $linux_errno (local.get $saved)))
    (call $raise_from_errno (local.get 0) (local.get 1) (local.get 2))
    (i32.store (global.get $errno) (local.get $saved))))
