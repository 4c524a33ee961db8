; What compiled kernels need around them. It is LLVM's own language, so that no C compiler is.
; SIZE becomes C's size_t, and $name the place of that one of `calling.CONSTANTS`.

declare ptr @malloc(SIZE)
declare ptr @realloc(ptr, SIZE)
declare void @free(ptr)
declare double @frexp(double, ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr @PyTuple_GetItem(ptr, SIZE)
declare SIZE @PyList_Size(ptr)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare ptr @PyObject_CallObject(ptr, ptr)
declare ptr @PyBytes_FromStringAndSize(ptr, SIZE)
declare ptr @PyErr_Occurred()
declare i32 @PyErr_ExceptionMatches(ptr)
declare void @PyErr_Clear()
declare void @Py_DecRef(ptr)

; ---- Between Python and a kernel

; NumPy's PyArrayObject: the head, type, data, dimensions, shape, strides, base, dtype and flags.
%Array = type { [$head x i8], ptr, ptr, i32, ptr, ptr, ptr, ptr, i32 }
@fitting = private constant [6 x i8] c"OOOii\00"
@lent = private constant [2 x i8] c"O\00"
@given = private constant [2 x i8] c"N\00"

; Puts an array's data in its place at %room, and its count of items, shape and strides in %out.
define i1 @jostle.take(ptr %room, ptr %out, ptr %self, ptr %copies, SIZE %place, i32 %rank, i32 %flags) noinline {
  %value = load ptr, ptr %room
  %dtype = call ptr @PyTuple_GetItem(ptr %self, SIZE %place)
  %ndarray = call ptr @PyTuple_GetItem(ptr %self, SIZE $ndarray)
  %type.at = getelementptr %Array, ptr %value, i32 0, i32 1
  %type = load ptr, ptr %type.at
  %is.array = icmp eq ptr %type, %ndarray
  br i1 %is.array, label %check, label %unusual
check:
  %rank.at = getelementptr %Array, ptr %value, i32 0, i32 3
  %dtype.at = getelementptr %Array, ptr %value, i32 0, i32 7
  %flags.at = getelementptr %Array, ptr %value, i32 0, i32 8
  %its.rank = load i32, ptr %rank.at
  %its.dtype = load ptr, ptr %dtype.at
  %its.flags = load i32, ptr %flags.at
  %shared = and i32 %its.flags, %flags
  %same.rank = icmp eq i32 %its.rank, %rank
  %same.dtype = icmp eq ptr %its.dtype, %dtype
  %same.flags = icmp eq i32 %shared, %flags
  %same.kind = and i1 %same.rank, %same.dtype
  %same = and i1 %same.kind, %same.flags
  br i1 %same, label %read, label %unusual
unusual:
  %earlier = call ptr @PyErr_Occurred()
  %clear = icmp eq ptr %earlier, null
  br i1 %clear, label %convert, label %refuse
convert:
  %fit = call ptr @PyTuple_GetItem(ptr %self, SIZE $fitted)
  %fortran = and i32 %flags, 2
  %fitted = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %fit, ptr @fitting, ptr %copies, ptr %value, ptr %dtype, i32 %rank, i32 %fortran)
  call void @Py_DecRef(ptr %fitted) ; %copies holds it.
  %unfit = icmp eq ptr %fitted, null
  br i1 %unfit, label %refuse, label %read
refuse:
  ret i1 false
read:
  %array = phi ptr [ %value, %check ], [ %fitted, %convert ]
  %data.at = getelementptr %Array, ptr %array, i32 0, i32 2
  %shape.at = getelementptr %Array, ptr %array, i32 0, i32 4
  %strides.at = getelementptr %Array, ptr %array, i32 0, i32 5
  %data = load ptr, ptr %data.at
  %shape = load ptr, ptr %shape.at
  %strides = load ptr, ptr %strides.at
  store ptr %data, ptr %room
  br label %axis
axis:
  %k = phi i32 [ 0, %read ], [ %next, %axis ]
  %before = phi i64 [ 1, %read ], [ %count, %axis ]
  %next = add i32 %k, 1
  %length.at = getelementptr SIZE, ptr %shape, i32 %k
  %stride.at = getelementptr SIZE, ptr %strides, i32 %k
  %length = call i64 @wide(ptr %length.at)
  %stride = call i64 @wide(ptr %stride.at)
  %length.to = getelementptr i64, ptr %out, i32 %next
  %stride.to = getelementptr i64, ptr %length.to, i32 %rank
  store i64 %length, ptr %length.to
  store i64 %stride, ptr %stride.to
  %count = mul i64 %before, %length
  %more = icmp slt i32 %next, %rank
  br i1 %more, label %axis, label %done
done:
  store i64 %count, ptr %out
  ret i1 true
}

; By way of 128 bits, since a cast must change the width.
define i64 @wide(ptr %at) {
  %size = load SIZE, ptr %at
  %widest = sext SIZE %size to i128
  %wide = trunc i128 %widest to i64
  ret i64 %wide
}

; Arguments of other types go to the next function to try.
define ptr @jostle.pass_on(ptr %self, ptr %arguments, ptr %copies) noinline {
  call void @Py_DecRef(ptr %copies)
  %wrong = call ptr @PyTuple_GetItem(ptr %self, SIZE $TypeError)
  %matches = call i32 @PyErr_ExceptionMatches(ptr %wrong)
  %other = icmp eq i32 %matches, 0
  br i1 %other, label %raise, label %again
raise:
  ret ptr null
again:
  call void @PyErr_Clear()
  %next = call ptr @PyTuple_GetItem(ptr %self, SIZE $next)
  %result = call ptr @PyObject_CallObject(ptr %next, ptr %arguments)
  ret ptr %result
}

; Raises a kernel's exception, or else copies back. Numba's status is 0 or, for None, -2.
define i1 @jostle.failed(i32 %status, ptr %raised, ptr %self, ptr %copies) noinline {
  %bad = icmp sgt i32 %status, 0
  br i1 %bad, label %raise, label %good
raise:
  %exception = load ptr, ptr %raised
  %size.at = getelementptr { ptr, i32 }, ptr %exception, i32 0, i32 1
  %text = load ptr, ptr %exception
  %size = load i32, ptr %size.at
  %wide = zext i32 %size to i64
  %length = call SIZE @narrow(i64 %wide)
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %text, SIZE %length)
  %fail = call ptr @PyTuple_GetItem(ptr %self, SIZE $fail)
  call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %fail, ptr @given, ptr %bytes)
  br label %failed
good:
  %count = call SIZE @PyList_Size(ptr %copies)
  %none = icmp eq SIZE %count, 0
  br i1 %none, label %done, label %copy
copy:
  %back = call ptr @PyTuple_GetItem(ptr %self, SIZE $copy_back)
  %copied = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %back, ptr @lent, ptr %copies)
  call void @Py_DecRef(ptr %copied)
  %stopped = icmp eq ptr %copied, null
  br i1 %stopped, label %failed, label %done
failed:
  call void @Py_DecRef(ptr %copies)
  ret i1 true
done:
  ret i1 false
}

; Fills NumPy's array, if it could make one, from a kernel's, which is then let go.
define void @jostle.give(ptr %array, ptr %data, i64 %size, ptr %block) noinline {
  %missing = icmp eq ptr %array, null
  br i1 %missing, label %done, label %copy
copy:
  %to.at = getelementptr %Array, ptr %array, i32 0, i32 2
  %to = load ptr, ptr %to.at
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %data, i64 %size, i1 false)
  br label %done
done:
  call void @NRT_decref(ptr %block)
  ret void
}

; ---- In place of Numba's runtime

; A count of references, the data, and for a list the function that empties it. No block outlives
; the call that made it, so only one thread ever counts.
%Block = type { SIZE, ptr, ptr }

; Numba's sizes are always 64 bits wide. One that doesn't fit becomes too large to be granted.
define SIZE @narrow(i64 %size) {
  %asked = zext i64 %size to i128
  %narrow = trunc i128 %asked to SIZE
  %back = sext SIZE %narrow to i128
  %fits = icmp eq i128 %back, %asked
  %found = select i1 %fits, SIZE %narrow, SIZE -256
  ret SIZE %found
}

; An array's data follows its block, at a multiple of 32 bytes.
define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) noinline {
  %narrow = call SIZE @narrow(i64 %size)
  %whole = add SIZE %narrow, 64
  %block = call ptr @malloc(SIZE %whole)
  %missing = icmp eq ptr %block, null
  br i1 %missing, label %refuse, label %fill
refuse:
  ret ptr null
fill:
  %start = ptrtoint ptr %block to SIZE
  %excess = and SIZE %start, 31
  %skip = sub SIZE 64, %excess
  %data = getelementptr i8, ptr %block, SIZE %skip
  %partly = insertvalue %Block { SIZE 1, ptr null, ptr null }, ptr %data, 1
  store %Block %partly, ptr %block
  ret ptr %block
}

; A list's is apart, so that it can grow.
define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %empty) noinline {
  %block = call ptr @NRT_MemInfo_alloc_aligned(i64 0, i32 0)
  %missing = icmp eq ptr %block, null
  br i1 %missing, label %refuse, label %fill
refuse:
  ret ptr null
fill:
  %partly = insertvalue %Block { SIZE 1, ptr null, ptr null }, ptr %empty, 2
  store %Block %partly, ptr %block
  %data = call ptr @NRT_MemInfo_varsize_realloc(ptr %block, i64 %size)
  %failed = icmp eq ptr %data, null
  %found = select i1 %failed, ptr null, ptr %block
  ret ptr %found
}

define ptr @NRT_MemInfo_varsize_realloc(ptr %block, i64 %size) noinline {
  %data.at = getelementptr %Block, ptr %block, i32 0, i32 1
  %old = load ptr, ptr %data.at
  %narrow = call SIZE @narrow(i64 %size)
  %new = call ptr @realloc(ptr %old, SIZE %narrow)
  %failed = icmp eq ptr %new, null
  %kept = select i1 %failed, ptr %old, ptr %new
  store ptr %kept, ptr %data.at
  ret ptr %new
}

define void @release(ptr %block) noinline {
  %whole = load %Block, ptr %block
  %data = extractvalue %Block %whole, 1
  %empty = extractvalue %Block %whole, 2
  %plain = icmp eq ptr %empty, null
  br i1 %plain, label %done, label %list
list:
  call void %empty(ptr %data)
  call void @free(ptr %data)
  br label %done
done:
  call void @free(ptr %block)
  ret void
}

define ptr @NRT_Allocate(i64 %size) {
  %narrow = call SIZE @narrow(i64 %size)
  %data = call ptr @malloc(SIZE %narrow)
  ret ptr %data
}

define void @NRT_Free(ptr %data) {
  call void @free(ptr %data)
  ret void
}

define ptr @NRT_MemInfo_data_fast(ptr %block) {
  %data.at = getelementptr %Block, ptr %block, i32 0, i32 1
  %data = load ptr, ptr %data.at
  ret ptr %data
}

define void @NRT_incref(ptr %block) {
  %missing = icmp eq ptr %block, null
  br i1 %missing, label %done, label %count
count:
  %old = load SIZE, ptr %block
  %new = add SIZE %old, 1
  store SIZE %new, ptr %block
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %block) {
  %missing = icmp eq ptr %block, null
  br i1 %missing, label %done, label %count
count:
  %old = load SIZE, ptr %block
  %new = sub SIZE %old, 1
  store SIZE %new, ptr %block
  %last = icmp eq SIZE %new, 0
  br i1 %last, label %release, label %done
release:
  call void @release(ptr %block)
  br label %done
done:
  ret void
}

; Numba reshapes only contiguous arrays.
define i32 @numba_attempt_nocopy_reshape(i64 %old.rank, ptr %old.shape, ptr %old.strides, i64 %rank, ptr %shape, ptr %strides, i64 %item, i32 %fortran) {
start:
  br label %axis
axis:
  %after = phi i64 [ %rank, %start ], [ %k, %axis ]
  %stride = phi i64 [ %item, %start ], [ %next, %axis ]
  %k = sub i64 %after, 1
  %length.at = getelementptr i64, ptr %shape, i64 %k
  %stride.at = getelementptr i64, ptr %strides, i64 %k
  %length = load i64, ptr %length.at
  store i64 %stride, ptr %stride.at
  %next = mul i64 %stride, %length
  %more = icmp sgt i64 %k, 0
  br i1 %more, label %axis, label %done
done:
  %reshaped = xor i32 %fortran, 1
  ret i32 %reshaped
}

define double @numba_frexp(double %x, ptr %exponent) {
  store i32 0, ptr %exponent
  %fraction = call double @frexp(double %x, ptr %exponent)
  ret double %fraction
}
