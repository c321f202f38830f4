#include "options.h"

static int read_integer(PyObject *value, char *field)
{
    PyObject *index = PyNumber_Index(value);
    const long long number = index ? PyLong_AsLongLong(index) : -1;
    Py_XDECREF(index);
    const int32_t narrow = (int32_t)number;
    memcpy(field, &narrow, sizeof narrow);
    return narrow == number && !(number == -1 && PyErr_Occurred());
}

static int read_number(PyObject *value, char *field)
{
    const double number = PyFloat_AsDouble(value);
    memcpy(field, &number, sizeof number);
    return !(number == -1 && PyErr_Occurred());
}

/* Reads up to `most`. An operator refuses a longer list by its own count of it. */
static int read_items(PyObject *items, int (*read)(PyObject *, char *), char *fields, size_t size,
                      Py_ssize_t least, Py_ssize_t most)
{
    const Py_ssize_t count = PySequence_Size(items);
    int is_read = count >= least && (least == 0 || count == most);
    for (Py_ssize_t i = 0; is_read && i < count && i < most; i++, fields += size) {
        PyObject *item = PySequence_GetItem(items, i);
        is_read = item && read(item, fields);
        Py_XDECREF(item);
    }
    return is_read;
}

static int read_option(const rtdet_op *op, const rtdet_op_option *option, PyObject *value,
                       char *bytes)
{
    char *field = bytes + option->offset;
    if (option->type == RTDET_OPTION_NUMBER && option->count > 1)
        return read_items(value, read_number, field, sizeof(double), option->count, option->count);
    if (option->type == RTDET_OPTION_NUMBER)
        return read_number(value, field);
    if (option->type == RTDET_OPTION_NUMBER_LIST)
        return read_items(value, read_number, bytes + op->options_size, sizeof(double), 0,
                          option->count);
    if (option->type == RTDET_OPTION_FLAG) {
        const int32_t flag = PyObject_IsTrue(value);
        memcpy(field, &flag, sizeof flag);
        return flag >= 0;
    }
    if (option->count > 1)
        return read_items(value, read_integer, field, sizeof(int32_t), option->count,
                          option->count);
    return read_integer(value, field);
}

int pack_options(const rtdet_op *op, PyObject *values, packed_options *options)
{
    static const char *const kinds[] = {[RTDET_OPTION_INTEGER] = "made of 32-bit integers",
                                        [RTDET_OPTION_FLAG] = "true or false",
                                        [RTDET_OPTION_NUMBER] = "a number",
                                        [RTDET_OPTION_NUMBER_LIST] = "a list of numbers"};
    /* The padding too, since JAX takes the bytes for a key. */
    memset(options, 0, packed_size(op));
    options->struct_size = op->options_size;
    for (int i = 0; i < op->option_count; i++) {
        const rtdet_op_option *option = &op->options[i];
        PyObject *value = PyTuple_GetItem(values, i);
        if (!value)
            return 0;
        if (!read_option(op, option, value, options->bytes)) {
            PyErr_Clear();
            PyErr_Format(PyExc_TypeError, "%s: %s is %R, but must be %s", op->name, option->name,
                         value, kinds[option->type]);
            return 0;
        }
    }
    return 1;
}
