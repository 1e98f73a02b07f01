;; Faster ways to make and free small objects. This CPython came without an allocator of its own.
;;
;; A block of up to 512 bytes comes from a pool of 16 KiB that holds blocks of one size. A pool
;; begins with: 0 its first free block, 4 how many are in use, 8 the next pool, 12 the one before,
;; 16 the size, 20 where blocks have never been handed out, and 24 whether it is in its size's list.
;; The lists begin at 0x80100. The byte at 0x90000 + address / 16 KiB says that a pool is there.
;; Address 0 holds 0, so an empty list looks like a pool without free blocks.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__indirect_function_table" (table 0 funcref))
  (import "env" "__stack_pointer" (global $stack_pointer (mut i32)))
  (import "variable" "_Py_tss_tstate" (global $thread_state i32))
  (import "original" "malloc" (func $large_malloc (param i32) (result i32)))
  (import "original" "calloc" (func $large_calloc (param i32 i32) (result i32)))
  (import "original" "realloc" (func $large_realloc (param i32 i32) (result i32)))
  (import "original" "free" (func $large_free (param i32)))
  (import "original" "aligned_alloc" (func $aligned_alloc (param i32 i32) (result i32)))
  (import "original" "PyMem_SetAllocator" (func $set_allocator (param i32 i32)))
  (import "original" "PyObject_Malloc" (func $hooked_malloc (param i32) (result i32)))
  (import "original" "PyObject_Free" (func $hooked_free (param i32)))
  (import "original" "_Py_Dealloc" (func $careful_dealloc (param i32)))
  (import "original" "_PyTrash_thread_destroy_chain" (func $destroy_postponed (param i32)))

  (func $list_of (param $size i32) (result i32)
    (i32.and (i32.shr_u (i32.sub (local.get $size) (i32.const 1)) (i32.const 1)) (i32.const -4)))

  (func $is_pooled (param $block i32) (result i32)
    (i32.load8_u offset=0x90000 (i32.shr_u (local.get $block) (i32.const 14))))

  (func $malloc (export "malloc") (param $size i32) (result i32)
    (local $pool i32) (local $block i32)
    (block $otherwise
      (br_if $otherwise (i32.ge_u (i32.sub (local.get $size) (i32.const 1)) (i32.const 512)))
      (local.set $pool (i32.load offset=0x80100 (call $list_of (local.get $size))))
      (br_if $otherwise (i32.eqz (local.tee $block (i32.load (local.get $pool)))))
      (i32.store (local.get $pool) (i32.load (local.get $block)))
      (i32.store offset=4 (local.get $pool)
        (i32.add (i32.load offset=4 (local.get $pool)) (i32.const 1)))
      (return (local.get $block)))
    (call $malloc_slowly (local.get $size)))

  (func $malloc_slowly (param $size i32) (result i32)
    (local $pool i32)
    (if (i32.gt_u (local.get $size) (i32.const 512))
      (then (return (call $large_malloc (local.get $size)))))
    (local.set $size (i32.and (i32.add (local.get $size) (i32.const 7)) (i32.const -8)))
    (local.set $size (select (local.get $size) (i32.const 8) (local.get $size)))
    (loop $next
      (if (i32.eqz (local.tee $pool (i32.load offset=0x80100 (call $list_of (local.get $size)))))
        (then (if (i32.eqz (local.tee $pool (call $new_pool (local.get $size))))
          (then (return (i32.const 0))))))
      (if (i32.eqz (i32.load (local.get $pool))) (then (call $carve (local.get $pool))))
      (if (i32.eqz (i32.load (local.get $pool))) (then (call $unlink (local.get $pool)) (br $next))))
    (call $malloc (local.get $size)))

  ;; The C library keeps 8 bytes between blocks. With those, pools lie end to end.
  (func $new_pool (param $size i32) (result i32)
    (local $pool i32)
    (if (i32.and (local.tee $pool (call $large_malloc (i32.const 16376))) (i32.const 16383)) (then
      (call $large_free (local.get $pool))
      (local.set $pool (call $aligned_alloc (i32.const 16384) (i32.const 16376)))))
    (if (local.get $pool) (then
      (i32.store8 offset=0x90000 (i32.shr_u (local.get $pool) (i32.const 14)) (i32.const 1))
      (i64.store (local.get $pool) (i64.const 0))
      (i32.store offset=16 (local.get $pool) (local.get $size))
      (i32.store offset=20 (local.get $pool) (i32.const 32))
      (call $link (local.get $pool))))
    (local.get $pool))

  ;; Only a little at a time, as each new page costs a fault.
  (func $carve (param $pool i32)
    (local $size i32) (local $at i32) (local $end i32) (local $last i32)
    (local.set $size (i32.load offset=16 (local.get $pool)))
    (local.set $at (i32.load offset=20 (local.get $pool)))
    (local.set $end (i32.add (local.get $at) (i32.const 2048)))
    (if (i32.gt_u (local.get $end) (i32.const 16376)) (then (local.set $end (i32.const 16376))))
    (local.set $last (local.get $pool))
    (block $done (loop $next
      (br_if $done (i32.gt_u (i32.add (local.get $at) (local.get $size)) (local.get $end)))
      (i32.store (local.get $last) (local.tee $last (i32.add (local.get $pool) (local.get $at))))
      (local.set $at (i32.add (local.get $at) (local.get $size)))
      (br $next)))
    (i32.store (local.get $last) (i32.const 0))
    (i32.store offset=20 (local.get $pool) (local.get $at)))

  ;; It goes second, so that it gathers free blocks while the first is used up.
  (func $link (param $pool i32)
    (local $list i32) (local $first i32) (local $next i32)
    (local.set $list (call $list_of (i32.load offset=16 (local.get $pool))))
    (if (local.tee $first (i32.load offset=0x80100 (local.get $list)))
      (then
        (if (local.tee $next (i32.load offset=8 (local.get $first)))
          (then (i32.store offset=12 (local.get $next) (local.get $pool))))
        (i32.store offset=8 (local.get $first) (local.get $pool)))
      (else (i32.store offset=0x80100 (local.get $list) (local.get $pool))))
    (i32.store offset=8 (local.get $pool) (local.get $next))
    (i32.store offset=12 (local.get $pool) (local.get $first))
    (i32.store offset=24 (local.get $pool) (i32.const 1)))

  (func $unlink (param $pool i32)
    (local $before i32) (local $next i32)
    (local.set $before (i32.load offset=12 (local.get $pool)))
    (if (local.tee $next (i32.load offset=8 (local.get $pool)))
      (then (i32.store offset=12 (local.get $next) (local.get $before))))
    (if (local.get $before)
      (then (i32.store offset=8 (local.get $before) (local.get $next)))
      (else (i32.store offset=0x80100
        (call $list_of (i32.load offset=16 (local.get $pool))) (local.get $next))))
    (i32.store offset=24 (local.get $pool) (i32.const 0)))

  (func $free (export "free") (param $block i32)
    (local $pool i32) (local $next i32) (local $used i32)
    (block $otherwise
      (br_if $otherwise (i32.eqz (call $is_pooled (local.get $block))))
      (local.set $pool (i32.and (local.get $block) (i32.const -16384)))
      (i32.store (local.get $block) (local.tee $next (i32.load (local.get $pool))))
      (i32.store (local.get $pool) (local.get $block))
      (i32.store offset=4 (local.get $pool)
        (local.tee $used (i32.sub (i32.load offset=4 (local.get $pool)) (i32.const 1))))
      (br_if $otherwise (i32.eqz (local.get $next)))
      (br_if $otherwise (i32.eqz (local.get $used)))
      (return))
    (call $finish_freeing (local.get $block)))

  ;; For a large block, or one whose pool was full or is now empty.
  (func $finish_freeing (param $block i32)
    (local $pool i32)
    (if (i32.eqz (call $is_pooled (local.get $block)))
      (then (return (call $large_free (local.get $block)))))
    (local.set $pool (i32.and (local.get $block) (i32.const -16384)))
    (if (i32.eqz (i32.load offset=24 (local.get $pool))) (then (call $link (local.get $pool))))
    (if (i32.load offset=4 (local.get $pool)) (then (return)))
    (if (i32.load offset=12 (local.get $pool)) (then
      (call $unlink (local.get $pool))
      (i32.store8 offset=0x90000 (i32.shr_u (local.get $pool) (i32.const 14)) (i32.const 0))
      (call $large_free (local.get $pool)))))

  (func (export "calloc") (param $count i32) (param $size i32) (result i32)
    (local $block i32)
    (if (i64.gt_u (i64.mul (i64.extend_i32_u (local.get $count)) (i64.extend_i32_u (local.get $size)))
                  (i64.const 512))
      (then (return (call $large_calloc (local.get $count) (local.get $size)))))
    (local.set $size (i32.mul (local.get $count) (local.get $size)))
    (if (local.tee $block (call $malloc (local.get $size)))
      (then (memory.fill (local.get $block) (i32.const 0) (local.get $size))))
    (local.get $block))

  (func (export "realloc") (param $block i32) (param $size i32) (result i32)
    (local $room i32) (local $new i32)
    (if (i32.eqz (local.get $block)) (then (return (call $malloc (local.get $size)))))
    (if (i32.eqz (call $is_pooled (local.get $block)))
      (then (return (call $large_realloc (local.get $block) (local.get $size)))))
    (local.set $room (i32.load offset=16 (i32.and (local.get $block) (i32.const -16384))))
    (if (i32.le_u (local.get $size) (local.get $room)) (then
      (if (i32.gt_u (i32.shl (local.get $size) (i32.const 1)) (local.get $room))
        (then (return (local.get $block))))
      (local.set $room (local.get $size))))
    (if (local.tee $new (call $malloc (local.get $size))) (then
      (memory.copy (local.get $new) (local.get $block) (local.get $room))
      (call $free (local.get $block))))
    (local.get $new))

  ;; Memory grows by whole huge pages of 2 MiB. The end of what is in use is at 0x8000C.
  (func (export "sbrk") (param $more i32) (result i32)
    (local $end i32) (local $missing i32)
    (if (i32.eqz (local.tee $end (i32.load (i32.const 0x8000C))))
      (then (local.set $end (i32.shl (memory.size) (i32.const 16)))))
    (if (i32.lt_s (local.get $more) (i32.const 0)) (then (return (i32.const -1))))
    (local.set $missing (i32.sub
      (i32.and (i32.add (i32.shr_u (i32.add (local.get $end) (local.get $more)) (i32.const 16))
                        (i32.const 31))
               (i32.const -32))
      (memory.size)))
    (if (i32.gt_s (local.get $missing) (i32.const 0)) (then
      (if (i32.eq (memory.grow (local.get $missing)) (i32.const -1)) (then (return (i32.const -1))))))
    (i32.store (i32.const 0x8000C) (i32.add (local.get $end) (local.get $more)))
    (local.get $end))

  ;; Before an image is saved, so that what starts from it writes to pages of its own.
  (func (export "retire_pools")
    (local $list i32) (local $pool i32)
    (loop $next
      (if (local.tee $pool (i32.load offset=0x80100 (local.get $list))) (then
        (call $unlink (local.get $pool))
        (i32.store (local.get $pool) (i32.const 0))
        (i32.store offset=20 (local.get $pool) (i32.const 16376))
        (br $next)))
      (br_if $next
        (i32.lt_u (local.tee $list (i32.add (local.get $list) (i32.const 4))) (i32.const 256)))))

  ;; CPython's allocators are called through pointers, which only tracemalloc ever changes.
  (func (export "PyMem_SetAllocator") (param i32 i32)
    (i32.store8 (i32.const 0x80008) (i32.const 1))
    (call $set_allocator (local.get 0) (local.get 1)))

  (func (export "PyObject_Malloc") (export "PyMem_Malloc") (param $size i32) (result i32)
    (if (i32.eqz (i32.load8_u (i32.const 0x80008))) (then (return (call $malloc (local.get $size)))))
    (call $hooked_malloc (local.get $size)))

  (func (export "PyObject_Free") (export "PyMem_Free") (param $block i32)
    (if (i32.eqz (i32.load8_u (i32.const 0x80008))) (then (return (call $free (local.get $block)))))
    (call $hooked_free (local.get $block)))

  ;; The original also postpones objects when the stack is nearly full, which makes each call dear.
  ;; An object has its type at 4, and a type its destructor at 24. A thread's state has its
  ;; postponed objects at 100, and the limit of its stack at 712.
  (func (export "_Py_Dealloc") (param $object i32)
    (local $state i32)
    (local.set $state (i32.load (global.get $thread_state)))
    (if (i32.ge_s (i32.sub (global.get $stack_pointer) (i32.load offset=712 (local.get $state)))
                  (i32.const 0x8000))
      (then
        (call_indirect (param i32)
          (local.get $object) (i32.load offset=24 (i32.load offset=4 (local.get $object))))
        (local.set $state (i32.load (global.get $thread_state)))
        (if (i32.load offset=100 (local.get $state))
          (then (call $destroy_postponed (local.get $state))))
        (return)))
    (call $careful_dealloc (local.get $object))))
