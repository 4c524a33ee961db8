// A Python module that calls kernels. Through ctypes, a call would take longer than most of them.
//
// Pyodide comes with no headers, so what is used of Python and NumPy is declared here, for the
// versions in parts.py. Each argument and result travels in slots of eight bytes.

#include "memory.h"

typedef struct Object { long count; struct Object *type; } Object;
typedef struct { Object head; Object *scalar; char kind, letter, order, unused; int number;
                 uint64_t flags; long size; } Dtype;
typedef struct { Object head; char *data; int ndim; long *shape, *strides; Object *base;
                 Dtype *dtype; int flags; } Array;
typedef struct { const char *name; void *function; int flags; const char *doc; } Method;
typedef struct { Object head; void *init; long index; Object *copy; const char *name, *doc;
                 long size; Method *methods; void *rest[4]; } Module;
typedef union { int64_t whole; double real; float single; void *pointer; } Slot;
typedef int Entry(Slot *arguments, Slot *results, void **exception);
typedef struct { const char *pickled; int size; } Exception;

extern Object _Py_NoneStruct, _Py_EllipsisObject, PyTuple_Type, *PyExc_OSError, *PyExc_TypeError;
Object *PyModule_Create2(Module *, int), *PyImport_ImportModule(const char *),
    *PyObject_GetAttrString(Object *, const char *), *PyTuple_New(long),
    *PyTuple_GetItem(Object *, long), *PyTuple_GetSlice(Object *, long, long),
    *PyBytes_FromStringAndSize(const char *, long), *PyDict_GetItem(Object *, Object *),
    *PyObject_CallMethod(Object *, const char *, const char *, ...),
    *PyObject_CallObject(Object *, Object *), *PyFloat_FromDouble(double),
    *PyLong_FromLongLong(int64_t), *PyBool_FromLong(long), *PyErr_Occurred(void),
    *PyCapsule_New(void *, const char *, void (*)(Object *)), *PyErr_Format(Object *, const char *, ...);
long PyTuple_Size(Object *), PyLong_AsLong(Object *);
int PyType_IsSubtype(Object *, Object *), PyTuple_SetItem(Object *, long, Object *),
    PyObject_IsTrue(Object *), PyObject_SetItem(Object *, Object *, Object *),
    PyArg_ParseTuple(Object *, const char *, ...);
int64_t PyLong_AsLongLong(Object *);
double PyFloat_AsDouble(Object *);
char *PyBytes_AsString(Object *), *dlerror(void);
void Py_IncRef(Object *), Py_DecRef(Object *), *PyCapsule_GetPointer(Object *, const char *),
    *dlopen(const char *, int), *dlsym(void *, const char *);

enum { MOST_LEAVES = 400, MOST_DIMENSIONS = 6, WRITEABLE = 0x400 };
enum { NUMPY_TYPE = 2, NUMPY_NEW = 93, NUMPY_SET_BASE = 282 }; // places in its table
static void **numpy;

// Kernels never call back, so one of each will do.
static Object *leaves[MOST_LEAVES], *copies[MOST_LEAVES];
static char key[8 * MOST_LEAVES];
static Slot arguments[(5 + 2 * MOST_DIMENSIONS) * MOST_LEAVES], results[MOST_LEAVES];
static int count, length;

// Lists the leaves of nested tuples, and writes a key that tells their types apart.
static int flatten(Object *value, long first) {
  if (count == MOST_LEAVES || length > (int)sizeof key - 16) return 0;
  if (PyType_IsSubtype(value->type, numpy[NUMPY_TYPE])) {
    Array *array = (Array *)value;
    char flags = (array->flags & 3) | !(array->flags & 0x100) << 2 | (array->dtype->order == '>') << 3;
    char parts[] = {'A', array->dtype->letter, array->ndim, flags};
    __builtin_memcpy(key + length, parts, 4);
    length += 4, leaves[count++] = value;
  } else if (PyType_IsSubtype(value->type, &PyTuple_Type)) {
    key[length++] = '(';
    for (long k = first, size = PyTuple_Size(value); k < size; k++)
      if (!flatten(PyTuple_GetItem(value, k), 0)) return 0;
    key[length++] = ')';
  } else {
    key[length] = 'S';
    __builtin_memcpy(key + length + 1, &value->type, 4);
    length += 5, leaves[count++] = value;
  }
  return 1;
}

// `codes` has two letters for each leaf: see `Plan` in kernels.py.
static int pack(const char *codes) {
  Slot *slot = arguments;
  for (int k = 0; k < count; k++, codes += 2) {
    Object *leaf = leaves[k];
    switch (codes[0]) {
    case 'd': slot++->real = PyFloat_AsDouble(leaf); break;
    case 'f': slot++->single = PyFloat_AsDouble(leaf); break;
    case 'q': slot++->whole = PyLong_AsLongLong(leaf); break;
    case '?': slot++->whole = PyObject_IsTrue(leaf); break;
    case 'n': slot++->whole = 0; break;
    case 'C':
    case 'F':
      leaf = copies[k] = PyObject_CallMethod(leaf, "astype", "s#s#", codes + 1, 1L, codes, 1L);
      if (!leaf) return 0;
      __attribute__((fallthrough));
    default: {
      Array *array = (Array *)leaf;
      int64_t size = 1;
      for (int axis = 0; axis < array->ndim; axis++) {
        size *= slot[5 + axis].whole = array->shape[axis];
        slot[5 + array->ndim + axis].whole = array->strides[axis];
      }
      slot[0].whole = slot[1].whole = 0;
      slot[2].whole = size, slot[3].whole = array->dtype->size, slot[4].pointer = array->data;
      slot += 5 + 2 * array->ndim;
    }
    }
  }
  return !PyErr_Occurred();
}

static void release(Object *capsule) { NRT_decref(PyCapsule_GetPointer(capsule, 0)); }

// An array that the kernel allocated is taken over. Any other is a view of an argument.
static Object *array_of(Slot *slot, int number, int ndim) {
  long shape[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
  for (int axis = 0; axis < ndim; axis++)
    shape[axis] = slot[5 + axis].whole, strides[axis] = slot[5 + ndim + axis].whole;
  Object *(*new)(Object *, int, long *, int, long *, void *, int, int, Object *) = numpy[NUMPY_NEW];
  Object *array = new(numpy[NUMPY_TYPE], ndim, shape, number, strides, slot[4].pointer, 0, WRITEABLE, 0);
  if (array && slot[0].pointer) {
    int (*set_base)(Object *, Object *) = numpy[NUMPY_SET_BASE];
    set_base(array, PyCapsule_New(slot[0].pointer, 0, release));
    return array;
  }
  Object *copy = array ? PyObject_CallMethod(array, "copy", 0) : 0;
  Py_DecRef(array);
  return copy;
}

// `kind` is a letter's code, (type number, dimensions, None), or (parts, maker).
static Object *unpack(Object *kind, Slot **next) {
  if (kind->type != &PyTuple_Type) {
    Slot *slot = (*next)++;
    switch (PyLong_AsLong(kind)) {
    case 'd': return PyFloat_FromDouble(slot->real);
    case 'f': return PyFloat_FromDouble(slot->single);
    case 'q': return PyLong_FromLongLong(slot->whole);
    case '?': return PyBool_FromLong(slot->whole != 0);
    default: return &_Py_NoneStruct;
    }
  }
  Object *first = PyTuple_GetItem(kind, 0), *second = PyTuple_GetItem(kind, 1);
  if (PyTuple_Size(kind) == 3) {
    Slot *slot = *next;
    *next += 5 + 2 * PyLong_AsLong(second);
    return array_of(slot, PyLong_AsLong(first), PyLong_AsLong(second));
  }
  Object *parts = PyTuple_New(PyTuple_Size(first)), *whole = 0;
  for (long k = 0; parts && k < PyTuple_Size(first); k++)
    PyTuple_SetItem(parts, k, unpack(PyTuple_GetItem(first, k), next));
  if (!PyErr_Occurred()) {
    if (second == &_Py_NoneStruct) return parts;
    whole = PyObject_CallObject(second, parts);
  }
  Py_DecRef(parts);
  return whole;
}

// call(plans, *arguments), where `plans` is a `Plans` of kernels.py.
static Object *call(Object *module, Object *given) {
  Object *plans = PyTuple_GetItem(given, 0), *result = 0;
  count = length = 0;
  if (!flatten(given, 1)) return PyErr_Format(PyExc_TypeError, "A kernel has too many arguments.");
  Object *types = PyBytes_FromStringAndSize(key, length), *plan = PyDict_GetItem(plans, types);
  if (!plan) Py_DecRef(plan = PyObject_CallMethod(plans, "add", "OO", types, given));
  Py_DecRef(types);
  if (!plan) return 0;

  if (pack(PyBytes_AsString(PyTuple_GetItem(plan, 1)))) {
    Entry *entry = (Entry *)PyLong_AsLong(PyTuple_GetItem(plan, 0));
    Exception *raised = 0;
    int status = entry(arguments, results, (void **)&raised);
    Slot *next = results;
    if (status == 0) result = unpack(PyTuple_GetItem(plan, 2), &next);
    else if (status == -2) result = &_Py_NoneStruct;
    else PyObject_CallMethod(plans, "fail", "y#", raised ? raised->pickled : "", raised ? (long)raised->size : 0L);
  }
  for (int k = 0; k < count; k++) {
    if (!copies[k]) continue;
    if (result && ((Array *)leaves[k])->flags & WRITEABLE)
      PyObject_SetItem(leaves[k], &_Py_EllipsisObject, copies[k]);
    Py_DecRef(copies[k]);
    copies[k] = 0;
  }
  return result;
}

// address(path, symbol)
static Object *address(Object *module, Object *given) {
  const char *path, *symbol;
  if (!PyArg_ParseTuple(given, "ss", &path, &symbol)) return 0;
  void *library = dlopen(path, 2), *found = library ? dlsym(library, symbol) : 0;
  return found ? PyLong_FromLongLong((long)found) : PyErr_Format(PyExc_OSError, "%s", dlerror());
}

static Method methods[] = {{"call", call, 1}, {"address", address, 1}, {0}};
static Module definition = {.head = {1}, .name = "_calls", .size = -1, .methods = methods};

__attribute__((visibility("default"))) Object *PyInit__calls(void) {
  Object *core = PyImport_ImportModule("numpy._core._multiarray_umath");
  if (!core) return 0;
  numpy = PyCapsule_GetPointer(PyObject_GetAttrString(core, "_ARRAY_API"), 0);
  return PyModule_Create2(&definition, 1013);
}
