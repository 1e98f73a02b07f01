"""The functions of CPython that are worth optimizing.

They are those in which `perf record` found the most time, over the tests of Django and SymPy and
the programs of `bench/python.py`. A name that a later CPython lacks does no harm.
"""

_NAMES = """
    AttributeError_dealloc BaseException_new BaseException_vectorcall PyArg_UnpackTuple
    PyBool_FromLong PyBytes_AsString PyBytes_FromStringAndSize PyCMethod_New PyCell_New
    PyDescr_IsData PyDict_Contains PyDict_GetItemRef PyDict_GetItemWithError PyDict_Keys PyDict_New
    PyDict_Next PyDict_SetDefaultRef PyDict_SetItem PyErr_CheckSignals PyErr_GetRaisedException
    PyErr_GivenExceptionMatches PyErr_Occurred PyErr_SetRaisedException PyEval_RestoreThread
    PyException_GetTraceback PyException_SetTraceback PyFunction_NewWithQualName
    PyImport_ImportModuleLevelObject PyIter_Check PyIter_Next PyList_Append PyList_New PyList_Size
    PyLong_AsInt PyLong_AsLong PyLong_AsLongAndOverflow PyLong_AsSsize_t PyLong_FromLong
    PyLong_FromLongLong PyLong_FromSsize_t PyLong_FromString PyLong_FromUnsignedLong
    PyLong_FromVoidPtr PyMapping_Check PyMem_Calloc PyMem_Free PyMem_Malloc PyMem_Realloc
    PyMember_GetOne PyMember_SetOne PyMethod_New PyNumber_Add PyNumber_AsSsize_t PyNumber_Negative
    PyNumber_Remainder PyOS_FSPath PyObject_Call PyObject_CallFinalizerFromDealloc
    PyObject_CallFunction PyObject_CallOneArg PyObject_ClearManagedDict PyObject_ClearWeakRefs
    PyObject_Free PyObject_GC_Del PyObject_GC_UnTrack PyObject_GenericGetAttr
    PyObject_GenericGetDict PyObject_GenericHash PyObject_GenericSetAttr PyObject_GetAttr
    PyObject_GetBuffer PyObject_GetItem PyObject_GetIter PyObject_GetOptionalAttr PyObject_Hash
    PyObject_IS_GC PyObject_IsInstance PyObject_IsTrue PyObject_Malloc PyObject_Realloc
    PyObject_Repr PyObject_RichCompare PyObject_RichCompareBool PyObject_SelfIter PyObject_SetAttr
    PyObject_SetItem PyObject_Size PyObject_Str PyObject_Vectorcall PyObject_VectorcallMethod
    PyObject_VisitManagedDict PySequence_Contains PySequence_Fast PySequence_GetItem
    PySequence_Tuple PySet_Add PySet_Contains PySlice_AdjustIndices PyThreadState_Get
    PyThread_acquire_lock_timed PyThread_get_thread_ident PyTraceBack_Here PyTuple_GetSlice
    PyTuple_New PyTuple_Pack PyType_ClearCache PyType_GenericAlloc PyType_GenericNew
    PyType_GetModule PyType_GetModuleByDef PyType_IsSubtype PyUnicodeWriter_Create
    PyUnicodeWriter_Discard PyUnicodeWriter_WriteStr PyUnicode_Append PyUnicode_AsUTF8AndSize
    PyUnicode_Concat PyUnicode_Contains PyUnicode_DecodeUTF8 PyUnicode_Format
    PyUnicode_FromKindAndData PyUnicode_FromWideChar PyUnicode_New PyUnicode_RPartition
    PyUnicode_RichCompare PyUnicode_Substring Py_EnterRecursiveCall Py_GetConstant Py_HashBuffer
    Py_LeaveRecursiveCall ScandirIterator_iternext StopIteration_dealloc _PyAST_Call _PyAST_Compare
    _PyAST_Constant _PyAST_Expr _PyAST_GetDocString _PyAST_Name _PyAST_arg _PyArena_AddPyObject
    _PyArena_Malloc _PyArg_UnpackKeywords _PyAssemble_MakeCodeObject _PyBuildSlice_Consume2
    _PyBytes_Resize _PyCfg_FromInstructionSequence _PyCfg_OptimizeCodeUnit
    _PyCfg_OptimizedCfgToInstructionSequence _PyCfg_ToInstructionSequence _PyCode_ConstantKey
    _PyCode_GetCode _PyCode_New _PyCode_Quicken _PyCode_Validate _PyCompile_AddConst
    _PyCompile_CleanDoc _PyCompile_DictAddObj _PyCompile_InstrSequence _PyCompile_ResolveNameop
    _PyDictView_New _PyDict_FromItems _PyDict_GetItemRef_KnownHash
    _PyDict_GetItemRef_KnownHash_LockHeld _PyDict_LoadBuiltinsFromGlobals _PyDict_LoadGlobalStackRef
    _PyDict_Next _PyDict_SetItem_LockHeld _PyDict_SetItem_Take2 _PyErr_CheckSignalsTstate
    _PyErr_CreateException _PyErr_Restore _PyErr_SetObject _PyEvalFramePushAndInit
    _PyEvalFramePushAndInit_Ex _PyEval_AcquireLock _PyEval_EvalFrameDefault _PyEval_FrameClearAndPop
    _PyEval_ImportName _PyEval_ReleaseLock _PyEval_SliceIndex _PyEval_Vector
    _PyFloat_FromDouble_ConsumeInputs _PyFrame_ClearExceptCode _PyFrame_PushUnchecked
    _PyFunction_ClearCodeByVersion _PyFunction_SetVersion _PyFunction_Vectorcall _PyGC_Collect
    _PyGen_Finalize _PyIncrementalNewlineDecoder_decode _PyInstructionSequence_Addop
    _PyInstructionSequence_ApplyLabelMap _PyInstructionSequence_UseLabel _PyLexer_token_setup
    _PyList_AppendTakeRefListResize _PyList_FromStackRefStealOnSuccess _PyLong_Add
    _PyLong_FromSTwoDigits _PyLong_GCD _PyLong_Multiply _PyLong_Subtract _PyMem_RawCalloc
    _PyMem_RawFree _PyMem_RawMalloc _PyMem_RawRealloc _PyNumber_Index
    _PyObjectArray_FromStackRefArray _PyObjectDict_SetItem _PyObject_Call _PyObject_CallFunctionVa
    _PyObject_Call_Prepend _PyObject_ClearFreeLists _PyObject_GC_Link _PyObject_GC_New
    _PyObject_GC_NewVar _PyObject_GenericGetAttrWithDict _PyObject_GenericSetAttrWithDict
    _PyObject_GetMethod _PyObject_InitInlineValues _PyObject_LookupSpecial _PyObject_MakeTpCall
    _PyObject_MaterializeManagedDict _PyObject_RealIsSubclass _PyObject_StoreInstanceAttribute
    _PyObject_TryGetInstanceAttribute _PyObject_VectorcallDictTstate _PyOpcode_num_popped
    _PyOpcode_num_pushed _PyPegen_expect_token _PyPegen_fill_token
    _PyPegen_get_last_nonnwhitespace_token _PyPegen_insert_memo _PyPegen_is_memoized
    _PyPegen_lookahead _PyPegen_lookahead_with_int _PyPegen_make_arguments _PyPegen_name_token
    _PyPegen_new_identifier _PyPegen_number_token _PyPegen_parse_string _PyPegen_seq_flatten
    _PyPegen_set_expr_context _PyPegen_string_token _PyPegen_update_memo _PyRecursiveMutex_Lock
    _PyRecursiveMutex_LockTimed _PyST_GetScope _PySet_NextEntryRef _PyStack_UnpackDict
    _PySuper_Lookup _PyThreadState_PopFrame _PyThreadState_PushFrame _PyToken_OneChar
    _PyToken_TwoChars _PyTokenizer_Get _PyTokenizer_translate_newlines _PyTuple_FromArray
    _PyTuple_FromStackRefStealOnSuccess _PyTuple_MaybeUntrack _PyType_AllocNoTrack _PyType_GetDict
    _PyType_LookupRef _PyType_LookupStackRefAndVersion _PyUnicodeWriter_Finish
    _PyUnicodeWriter_PrepareInternal _PyUnicodeWriter_WriteASCIIString _PyUnicodeWriter_WriteStr
    _PyUnicodeWriter_WriteSubstring _PyUnicode_Equal _PyUnicode_EqualToASCIIString
    _PyUnicode_InternImmortal _PyUnicode_InternMortal _PyUnicode_IsAlpha _PyUnicode_IsDecimalDigit
    _PyUnicode_IsDigit _PyUnicode_IsNumeric _PyUnicode_IsPrintable _PyUnicode_JoinArray
    _PyUnicode_ToLowercase _PyUnicode_XStrip _PyVectorcall_Call _Py_CArray_EnsureCapacity
    _Py_CheckFunctionResult _Py_Dealloc _Py_GetBaseCodeUnit _Py_IsMainThread _Py_MakeCoro _Py_Mangle
    _Py_MaybeMangle _Py_NewReference _Py_ReachedRecursionLimitWithMargin _Py_Specialize_BinaryOp
    _Py_Specialize_Call _Py_Specialize_LoadAttr _Py_Specialize_ToBool _Py_VaBuildStack
    _Py_asdl_generic_seq_new _Py_bytes_upper _Py_dg_dtoa _Py_dg_strtod _Py_dict_lookup
    _Py_fstat_noraise _Py_hashtable_destroy _Py_hashtable_get _Py_hashtable_get_entry_generic
    _Py_hashtable_get_entry_ptr _Py_hashtable_set _Py_module_getattro _Py_module_getattro_impl
    _Py_read _Py_slot_tp_getattr_hook _Py_type_getattro _Py_type_getattro_impl _Py_union_type_or
    __pthread_self_internal __stpcpy __stpncpy __strchrnul _copy_characters _gather_90_rule
    _io_BufferedReader___init__ _io_FileIO___init__ _io_FileIO_readall_impl _io_FileIO_write
    _io_TextIOWrapper___init__ _io_TextIOWrapper_close _io_TextIOWrapper_read _io__Buffered_close
    _io__Buffered_closed_get _io__Buffered_read _io_open _list_extend _loop1_12_rule _loop1_86_rule
    _parse_array_unicode _parse_object_unicode _pysqlite_query_execute _tmp_165_rule _tmp_43_rule
    _tmp_7_rule _tmp_88_rule allocateCursor analyze_block analyze_cells analyze_descriptor_load
    args_rule ascii_decode asciilib_fastsearch assign_version_tag assignment_expression_rule
    ast2obj_arg ast2obj_expr ast2obj_stmt ast_dealloc ast_traverse ast_type_init astfold_arguments
    astfold_expr astfold_stmt atom_rule await_primary_rule binary_iop binary_op1 bitwise_and_rule
    bitwise_or_rule bitwise_xor_rule block_rule bounded_lru_cache_wrapper btreeCursor
    btreeParseCellPtr build_indices_generic build_indices_unicode builtin_getattr builtin_hasattr
    builtin_next builtin_setattr bytearray_ass_subscript_lock_held calculate_stackdepth calloc carve
    cell_dealloc cfg_builder_maybe_start_new_block cfunction_call
    cfunction_vectorcall_FASTCALL_KEYWORDS cfunction_vectorcall_FASTCALL_KEYWORDS_METHOD
    cfunction_vectorcall_NOARGS cfunction_vectorcall_O chain_next classmethod_get
    clone_combined_dict_keys cm_descr_get code_dealloc code_hash codegen_call
    codegen_call_helper_impl codegen_check_compare codegen_comprehension codegen_function
    codegen_jump_if codegen_nameop codegen_visit_expr codegen_visit_stmt comparison_rule
    completed_scavenge compound_stmt_rule conjunction_rule const_cache_insert
    consts_dict_keys_inorder convertitem copy_lock_held countformat decorators_rule
    deduce_unreachable delitem_common deque_len deque_popleft dict_copy dict_dealloc dict_get
    dict_length dict_merge dict_new_presized dict_pop dict_setdefault_ref_lock_held dict_subscript
    dict_traverse dict_update_common dictiter_dealloc dictiter_iternextitem dictiter_iternextkey
    dictiter_iternextvalue dictkeys_decref dictresize dictview_dealloc diff disjunction_rule
    dispose_chunk dlfree dlmalloc do_argstrip do_mkvalue do_super_lookup dotted_name_rule
    encoder_encode_key_value encoder_listencode_list encoder_listencode_obj encoder_new
    ensure_nonmanaged_dict enum_next expression_rule factor_rule fileio_dealloc fileio_get_closed
    fileio_new find_frozen find_name_in_mro findchar finish_freeing float_dealloc fnv frame_dealloc
    free freeP4 func_clear func_dealloc func_descr_get func_traverse gc_alloc gc_collect_region
    gen_dealloc gen_iternext gen_send_ex2 genexp_rule getCellInfo get_exception_handler
    get_localsplus_counts get_or_create_weakref getset_get gt_bitwise_or_rule gte_bitwise_or_rule
    hashtable_unicode_compare hashtable_unicode_hash in_bitwise_or_rule insert_combined_dict
    insert_split_key insert_split_value insert_to_emptydict insertdict intern_common
    intern_constants internal_memalign inversion_rule is_pooled k_mul keywordCode l_mod
    label_exception_targets link list_ass_slice_lock_held list_contains list_dealloc
    list_extend_iter_lock_held list_extend_lock_held list_iter list_richcompare list_sort_impl
    list_traverse listiter_dealloc listiter_next listreviter_next long_add long_alloc long_dealloc
    long_div long_divrem long_hash long_mod long_mul long_richcompare long_sub
    long_to_decimal_string long_to_decimal_string_internal lookup_method_ex lru_cache_call
    lru_cache_make_key lshift make_dict_from_instance_attributes make_new_set make_union malloc
    malloc_slowly map_next mark_stacks marshal_loads match_stmt_rule maybe_call_special_one_arg
    member_get memchr memcmp merge_at meth_dealloc method_check_args method_dealloc method_get
    method_vectorcall method_vectorcall_FASTCALL method_vectorcall_FASTCALL_KEYWORDS_METHOD
    method_vectorcall_NOARGS method_vectorcall_O method_vectorcall_VARARGS_KEYWORDS min_max
    mro_implementation_unlocked mro_internal_unlocked new_dict new_pool notin_bitwise_or_rule
    obj2ast_expr obj2ast_stmt object_dealloc object_get_class object_init object_isinstance
    object_issubclass object_new object_recursive_isinstance object_richcompare object_str
    object_vacall optimize_load_fast os_fspath os_lstat param_no_default_rule param_rule partial_new
    path_converter pcache1Fetch power_rule primary_rule printf_core property_descr_get property_init
    py_encode_basestring_ascii r_byte r_object r_string rangeiter_next realloc remove_redundant_nops
    remove_redundant_nops_and_jumps remove_unreachable replace resize_compact resolveExprStep
    resolveP2Values resolve_line_numbers richcmp_eq rsplit scan_block_for_locals scan_once_unicode
    scanstring_unicode selectInnerLoop set_add_entry_takeref set_add_key set_contains_key
    set_contains_lock_held set_dealloc set_difference set_lookkey set_merge_lock_held
    set_table_resize set_traverse set_update_iterable_lock_held setitem_take2_lock_held
    setiter_iternext sha256_update shift_expr_rule simple_stmt_rule simple_stmts_rule
    single_subscript_attribute_target_rule slice_dealloc slot_tp_init slot_tp_richcompare
    sm_descr_get split sqlite3BtreeInsert sqlite3BtreeNext sqlite3BtreeTableMoveto
    sqlite3DbMallocRawNN sqlite3ExprCodeGetColumnOfTable sqlite3FindTable sqlite3FkLocateIndex
    sqlite3GetToken sqlite3Malloc sqlite3MemSize sqlite3Pragma sqlite3RunParser sqlite3VdbeExec
    sqlite3VdbeFreeCursorNN sqlite3VdbeMakeReady sqlite3VdbeMultiLoad sqlite3WalkExprNN
    sqlite3_str_vappendf sre_category sre_search sre_ucs1_charset sre_ucs1_count sre_ucs1_match
    star_atom_rule star_expression_rule star_expressions_rule star_target_rule star_targets_rule
    starred_expression_rule starunpack_helper_impl state_init statements_rule
    store_instance_attr_lock_held strchr strcmp strlen strncmp structseq_dealloc subtype_dealloc
    subtype_dict subtype_traverse sum_rule super_init_impl supercheck symtable_add_def_ctx
    symtable_add_def_helper symtable_visit_annotations symtable_visit_expr symtable_visit_stmt
    sys_audit_tstate t_primary_rule tailmatch take_gil target_with_star_atom_rule tb_dealloc
    term_rule tok_get_normal_mode tok_underflow_string tp_new_wrapper
    translate_jump_labels_to_targets tuple_contains tuple_dealloc tuple_hash tuple_iter
    tuple_richcompare tuple_subscript tuple_traverse tupleiter_dealloc tupleiter_next type_call
    type_is_gc type_modified_unlocked type_new type_params_rule type_ready type_setattro
    type_traverse ucs1lib_fastsearch unicode_compare unicode_count unicode_count_impl
    unicode_dealloc unicode_decode_utf8 unicode_encode_utf8 unicode_endswith unicode_expandtabs
    unicode_from_format unicode_fromformat_write_str unicode_fromformat_write_utf8 unicode_hash
    unicode_new unicode_replace unicode_repr unicode_split unicode_startswith unicode_upper
    unicodekeys_lookup_unicode unionbuilder_add_single unlink unsafe_latin_compare
    unsafe_tuple_compare update_code_filenames update_one_slot update_symbols validate_expr
    vdbeFreeOpArray vectorcall_method verify_end_of_number vfprintf vgetargskeywords
    visit_add_to_container visit_decref visit_reachable w_complex_object w_long w_object w_string
    weakref_vectorcall wherePathSolver wrapper_call wrapperdescr_call write_location_info_entry
    x_add yy_reduce zip_next
"""
BUSY = set(_NAMES.split())
