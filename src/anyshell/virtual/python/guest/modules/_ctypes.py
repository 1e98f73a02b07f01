"""What `ctypes` imports. `foreign` has the parts."""

from ..foreign.containers import Array, CField, Structure, Union, _Pointer
from ..foreign.data import _unpickle, addressof, alignment, buffer_info, byref, resize, sizeof
from ..foreign.functions import BUILT_IN, ArgumentError, CFuncPtr, dlopen, get_errno, set_errno
from ..foreign.simple import _SimpleCData
from ..raw import object_at as PyObj_FromPtr

__version__ = "1.1.0"
RTLD_LOCAL, RTLD_GLOBAL = 0, 256
FUNCFLAG_CDECL, FUNCFLAG_PYTHONAPI, FUNCFLAG_USE_ERRNO, FUNCFLAG_USE_LASTERROR = 1, 4, 8, 16
SIZEOF_TIME_T = 8

__all__ = [
    *("FUNCFLAG_CDECL", "FUNCFLAG_PYTHONAPI", "FUNCFLAG_USE_ERRNO", "FUNCFLAG_USE_LASTERROR"),
    *("RTLD_GLOBAL", "RTLD_LOCAL", "SIZEOF_TIME_T", "__version__"),
]
__all__ += ["ArgumentError", "Array", "CField", "CFuncPtr", "PyObj_FromPtr", "Structure", "Union"]
__all__ += ["_Pointer", "_SimpleCData", "_unpickle", "addressof", "alignment", "buffer_info"]
__all__ += ["byref", "dlopen", "get_errno", "resize", "set_errno", "sizeof"]
__all__ += BUILT_IN

globals().update({name: code.address for name, code in BUILT_IN.items()})
for _kind in (Array, Structure, Union, _Pointer, _SimpleCData, CFuncPtr):
    _kind.__module__ = type(_kind).__module__ = "_ctypes"
ArgumentError.__module__ = CField.__module__ = "ctypes"
