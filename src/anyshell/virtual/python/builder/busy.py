"""The functions of CPython that are worth optimizing.

They are those in which `perf record` found the most time, over the tests of Django and SymPy and
the programs of `bench/python.py`. A name that a later CPython lacks does no harm.
"""

_NAMES = """
    AttributeError_dealloc BaseException_new PyArg_UnpackTuple PyBool_FromLong PyBytes_AsString
    PyBytes_FromStringAndSize PyCMethod_New PyCell_New PyDescr_IsData PyDict_Contains
    PyDict_GetItemRef PyDict_GetItemWithError PyDict_Keys PyDict_New PyDict_Next
    PyDict_SetDefaultRef PyDict_SetItem PyErr_CheckSignals PyErr_GetRaisedException
    PyErr_GivenExceptionMatches PyErr_Occurred PyErr_SetRaisedException PyException_GetTraceback
    PyException_SetTraceback PyFunction_NewWithQualName PyImport_ImportModuleLevelObject
    PyIter_Check PyIter_Next PyList_Append PyList_New PyLong_AsInt PyLong_AsLong
    PyLong_AsLongAndOverflow PyLong_AsSsize_t PyLong_FromLong PyLong_FromLongLong PyLong_FromSsize_t
    PyLong_FromString PyLong_FromUnsignedLong PyLong_FromVoidPtr PyMapping_Check PyMem_Calloc
    PyMem_Free PyMem_Malloc PyMem_Realloc PyMember_GetOne PyMember_SetOne PyMethod_New PyNumber_Add
    PyNumber_AsSsize_t PyNumber_Remainder PyObject_Call PyObject_CallFinalizerFromDealloc
    PyObject_CallOneArg PyObject_ClearManagedDict PyObject_ClearWeakRefs PyObject_Free
    PyObject_GC_Del PyObject_GC_UnTrack PyObject_GenericGetAttr PyObject_GenericGetDict
    PyObject_GenericHash PyObject_GenericSetAttr PyObject_GetAttr PyObject_GetItem PyObject_GetIter
    PyObject_GetOptionalAttr PyObject_Hash PyObject_IS_GC PyObject_IsInstance PyObject_IsTrue
    PyObject_Malloc PyObject_Realloc PyObject_Repr PyObject_RichCompare PyObject_RichCompareBool
    PyObject_SelfIter PyObject_SetAttr PyObject_SetItem PyObject_Size PyObject_Str
    PyObject_Vectorcall PyObject_VectorcallMethod PyObject_VisitManagedDict PySequence_Contains
    PySequence_Fast PySequence_Tuple PySlice_AdjustIndices PyThreadState_Get
    PyThread_get_thread_ident PyTraceBack_Here PyTuple_GetSlice PyTuple_New PyTuple_Pack
    PyType_GenericAlloc PyType_GetModuleByDef PyType_IsSubtype PyUnicodeWriter_Create
    PyUnicodeWriter_Discard PyUnicodeWriter_WriteStr PyUnicode_Concat PyUnicode_Contains
    PyUnicode_DecodeUTF8 PyUnicode_Format PyUnicode_FromKindAndData PyUnicode_New
    PyUnicode_RPartition PyUnicode_RichCompare PyUnicode_Substring Py_EnterRecursiveCall
    Py_HashBuffer Py_LeaveRecursiveCall StopIteration_dealloc _PyAST_Name _PyArena_AddPyObject
    _PyArena_Malloc _PyAssemble_MakeCodeObject _PyBuildSlice_Consume2 _PyCfg_FromInstructionSequence
    _PyCfg_OptimizeCodeUnit _PyCfg_OptimizedCfgToInstructionSequence _PyCfg_ToInstructionSequence
    _PyCode_ConstantKey _PyCode_GetCode _PyCode_New _PyCode_Quicken _PyCompile_CleanDoc
    _PyCompile_InstrSequence _PyDictView_New _PyDict_FromItems _PyDict_GetItemRef_KnownHash
    _PyDict_GetItemRef_KnownHash_LockHeld _PyDict_LoadBuiltinsFromGlobals _PyDict_LoadGlobalStackRef
    _PyDict_Next _PyDict_SetItem_LockHeld _PyDict_SetItem_Take2 _PyErr_CheckSignalsTstate
    _PyErr_CreateException _PyErr_Restore _PyErr_SetObject _PyEvalFramePushAndInit
    _PyEvalFramePushAndInit_Ex _PyEval_EvalFrameDefault _PyEval_FrameClearAndPop _PyEval_ImportName
    _PyEval_SliceIndex _PyEval_Vector _PyFloat_FromDouble_ConsumeInputs _PyFrame_ClearExceptCode
    _PyFrame_PushUnchecked _PyFunction_ClearCodeByVersion _PyFunction_SetVersion
    _PyFunction_Vectorcall _PyGC_Collect _PyInstructionSequence_Addop
    _PyInstructionSequence_ApplyLabelMap _PyLexer_token_setup _PyList_AppendTakeRefListResize
    _PyList_FromStackRefStealOnSuccess _PyLong_Add _PyLong_FromSTwoDigits _PyLong_GCD
    _PyLong_Multiply _PyLong_Subtract _PyMem_RawCalloc _PyMem_RawFree _PyMem_RawMalloc
    _PyMem_RawRealloc _PyNumber_Index _PyObjectArray_FromStackRefArray _PyObjectDict_SetItem
    _PyObject_Call _PyObject_Call_Prepend _PyObject_ClearFreeLists _PyObject_GC_Link
    _PyObject_GC_New _PyObject_GC_NewVar _PyObject_GenericGetAttrWithDict
    _PyObject_GenericSetAttrWithDict _PyObject_GetMethod _PyObject_InitInlineValues
    _PyObject_LookupSpecial _PyObject_MakeTpCall _PyObject_MaterializeManagedDict
    _PyObject_RealIsSubclass _PyObject_StoreInstanceAttribute _PyObject_TryGetInstanceAttribute
    _PyObject_VectorcallDictTstate _PyOpcode_num_popped _PyOpcode_num_pushed _PyPegen_expect_token
    _PyPegen_fill_token _PyPegen_get_last_nonnwhitespace_token _PyPegen_insert_memo
    _PyPegen_is_memoized _PyPegen_lookahead _PyPegen_lookahead_with_int _PyPegen_name_token
    _PyPegen_new_identifier _PyPegen_number_token _PyPegen_string_token _PyPegen_update_memo
    _PySet_NextEntryRef _PyStack_UnpackDict _PySuper_Lookup _PyThreadState_PopFrame
    _PyThreadState_PushFrame _PyToken_TwoChars _PyTokenizer_Get _PyTokenizer_translate_newlines
    _PyTuple_FromArray _PyTuple_FromStackRefStealOnSuccess _PyTuple_MaybeUntrack
    _PyType_AllocNoTrack _PyType_GetDict _PyType_LookupRef _PyType_LookupStackRefAndVersion
    _PyUnicodeWriter_Finish _PyUnicodeWriter_PrepareInternal _PyUnicodeWriter_WriteASCIIString
    _PyUnicodeWriter_WriteStr _PyUnicodeWriter_WriteSubstring _PyUnicode_Equal
    _PyUnicode_EqualToASCIIString _PyUnicode_InternImmortal _PyUnicode_InternMortal
    _PyUnicode_IsAlpha _PyUnicode_IsDecimalDigit _PyUnicode_IsDigit _PyUnicode_IsNumeric
    _PyUnicode_IsPrintable _PyUnicode_JoinArray _PyUnicode_ToLowercase _PyVectorcall_Call
    _Py_CArray_EnsureCapacity _Py_CheckFunctionResult _Py_Dealloc _Py_GetBaseCodeUnit
    _Py_IsMainThread _Py_MakeCoro _Py_Mangle _Py_NewReference _Py_ReachedRecursionLimitWithMargin
    _Py_Specialize_Call _Py_Specialize_LoadAttr _Py_asdl_generic_seq_new _Py_bytes_upper _Py_dg_dtoa
    _Py_dg_strtod _Py_dict_lookup _Py_hashtable_get _Py_hashtable_get_entry_generic
    _Py_hashtable_get_entry_ptr _Py_hashtable_set _Py_module_getattro _Py_module_getattro_impl
    _Py_slot_tp_getattr_hook _Py_type_getattro _Py_type_getattro_impl __pthread_self_internal
    __stpncpy __strchrnul _copy_characters _io_FileIO_write _list_extend _parse_array_unicode
    _parse_object_unicode _pysqlite_query_execute allocateCursor analyze_block
    analyze_descriptor_load ascii_decode asciilib_fastsearch assign_version_tag
    assignment_expression_rule ast2obj_expr ast_type_init astfold_arguments astfold_expr
    astfold_stmt atom_rule await_primary_rule binary_iop binary_op1 bitwise_and_rule bitwise_or_rule
    bitwise_xor_rule bounded_lru_cache_wrapper btreeCursor btreeParseCellPtr build_indices_generic
    build_indices_unicode builtin_getattr builtin_hasattr builtin_next
    bytearray_ass_subscript_lock_held calculate_stackdepth calloc cell_dealloc
    cfg_builder_maybe_start_new_block cfunction_call cfunction_vectorcall_FASTCALL_KEYWORDS
    cfunction_vectorcall_FASTCALL_KEYWORDS_METHOD cfunction_vectorcall_NOARGS cfunction_vectorcall_O
    chain_next clone_combined_dict_keys cm_descr_get code_dealloc code_hash codegen_call
    codegen_call_helper_impl codegen_function codegen_nameop codegen_visit_expr codegen_visit_stmt
    comparison_rule completed_scavenge compound_stmt_rule conjunction_rule const_cache_insert
    convertitem copy_lock_held deduce_unreachable delitem_common dict_copy dict_dealloc dict_get
    dict_length dict_merge dict_new_presized dict_pop dict_setdefault_ref_lock_held dict_subscript
    dict_traverse dict_update_common dictiter_dealloc dictiter_iternextitem dictiter_iternextkey
    dictiter_iternextvalue dictkeys_decref dictresize dictview_dealloc diff disjunction_rule
    dispose_chunk dlfree dlmalloc do_argstrip do_mkvalue do_super_lookup encoder_encode_key_value
    encoder_listencode_list encoder_listencode_obj enum_next expression_rule factor_rule
    find_name_in_mro findchar float_dealloc fnv frame_dealloc free freeP4 func_clear func_dealloc
    func_descr_get func_traverse gc_alloc gc_collect_region gen_dealloc gen_iternext gen_send_ex2
    genexp_rule getCellInfo get_exception_handler get_localsplus_counts get_or_create_weakref
    getset_get hashtable_unicode_hash insert_combined_dict insert_split_key insert_split_value
    insert_to_emptydict insertdict intern_common intern_constants inversion_rule k_mul keywordCode
    l_mod label_exception_targets list_ass_slice_lock_held list_contains list_dealloc
    list_extend_iter_lock_held list_extend_lock_held list_iter list_sort_impl list_traverse
    listiter_dealloc listiter_next listreviter_next long_add long_alloc long_dealloc long_div
    long_divrem long_hash long_mod long_mul long_richcompare long_sub long_to_decimal_string
    long_to_decimal_string_internal lookup_method_ex lru_cache_call lru_cache_make_key lshift
    make_dict_from_instance_attributes make_new_set malloc map_next mark_stacks
    maybe_call_special_one_arg memchr memcmp merge_at meth_dealloc method_check_args method_dealloc
    method_get method_vectorcall method_vectorcall_FASTCALL method_vectorcall_NOARGS
    method_vectorcall_O method_vectorcall_VARARGS_KEYWORDS mro_implementation_unlocked
    mro_internal_unlocked new_dict obj2ast_expr object_dealloc object_get_class object_init
    object_isinstance object_issubclass object_new object_recursive_isinstance object_richcompare
    object_str optimize_load_fast param_rule partial_new pcache1Fetch primary_rule printf_core
    property_descr_get py_encode_basestring_ascii r_object r_string rangeiter_next realloc
    remove_redundant_nops remove_redundant_nops_and_jumps remove_unreachable replace resize_compact
    resolveExprStep resolveP2Values resolve_line_numbers richcmp_eq scan_block_for_locals
    scan_once_unicode scanstring_unicode selectInnerLoop set_add_entry_takeref set_add_key
    set_contains_key set_contains_lock_held set_dealloc set_difference set_lookkey
    set_merge_lock_held set_table_resize set_update_iterable_lock_held setitem_take2_lock_held
    setiter_iternext shift_expr_rule simple_stmt_rule simple_stmts_rule slice_dealloc slot_tp_init
    slot_tp_richcompare sm_descr_get split sqlite3BtreeInsert sqlite3BtreeNext
    sqlite3BtreeTableMoveto sqlite3DbMallocRawNN sqlite3ExprCodeGetColumnOfTable sqlite3FindTable
    sqlite3FkLocateIndex sqlite3GetToken sqlite3Malloc sqlite3MemSize sqlite3Pragma sqlite3RunParser
    sqlite3VdbeExec sqlite3VdbeFreeCursorNN sqlite3VdbeMakeReady sqlite3VdbeMultiLoad
    sqlite3WalkExprNN sqlite3_str_vappendf sre_category sre_search sre_ucs1_charset sre_ucs1_count
    sre_ucs1_match star_expression_rule star_target_rule state_init statements_rule
    store_instance_attr_lock_held strchr strcmp strlen strncmp subtype_dealloc subtype_dict
    subtype_traverse sum_rule supercheck symtable_add_def_helper symtable_visit_expr
    symtable_visit_stmt sys_audit_tstate t_primary_rule tailmatch take_gil tb_dealloc term_rule
    tok_get_normal_mode tp_new_wrapper translate_jump_labels_to_targets tuple_contains tuple_dealloc
    tuple_hash tuple_iter tuple_richcompare tuple_subscript tuple_traverse tupleiter_dealloc
    tupleiter_next type_call type_is_gc type_modified_unlocked type_new type_ready type_setattro
    type_traverse ucs1lib_fastsearch unicode_compare unicode_count unicode_count_impl
    unicode_dealloc unicode_decode_utf8 unicode_expandtabs unicode_from_format
    unicode_fromformat_write_str unicode_fromformat_write_utf8 unicode_hash unicode_new
    unicode_replace unicode_repr unicode_split unicode_startswith unicode_upper
    unicodekeys_lookup_unicode unsafe_latin_compare unsafe_tuple_compare update_one_slot
    vdbeFreeOpArray vectorcall_method vfprintf vgetargskeywords visit_add_to_container visit_decref
    visit_reachable w_complex_object w_long w_object weakref_vectorcall wherePathSolver wrapper_call
    wrapperdescr_call write_location_info_entry x_add yy_reduce zip_next
"""
BUSY = set(_NAMES.split())
