/* The strided, batched product that cuBLAS and rocBLAS have, with the checks that they document. */
#include "core.h"

#include <string.h>

const int element_sizes[NO_TYPE] = {[F32] = 4, [F64] = 8, [F16] = 2, [BF16] = 2, [I32] = 4, [I64] = 8, [U8] = 1,
                                    [I8] = 1, [I16] = 2, [U16] = 2, [U32] = 4, [U64] = 8};

typedef union { float value; uint32_t bits; } word;

double load_float(element type, const void *array, int64_t i) {
  switch (type) {
  case F32: return ((const float *)array)[i];
  case F16: return ((const _Float16 *)array)[i];
  case BF16: return (word){.bits = (uint32_t)((const uint16_t *)array)[i] << 16}.value;
  default: return ((const double *)array)[i];
  }
}

void store_float(element type, void *array, int64_t i, double x) {
  const uint32_t bits = (word){x}.bits;
  switch (type) {
  case F32: ((float *)array)[i] = x; break;
  case F16: ((_Float16 *)array)[i] = (float)x; break;
  case BF16: ((uint16_t *)array)[i] = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16; break;
  default: ((double *)array)[i] = x;
  }
}

typedef struct { element type, result; int m, n, k, batches; double alpha, beta; matrix a, b, c; } product;

static int64_t at(const matrix *x, int64_t batch, int64_t row, int64_t column) {
  return batch * x->stride + (x->transposed ? row * x->leading + column : column * x->leading + row);
}

static void run_product(const void *arguments) {
  const product *p = arguments;
  for (int64_t result = 0; result < (int64_t)p->batches * p->m * p->n; result++) {
    const int64_t i = result % p->m, j = result / p->m % p->n, batch = result / p->m / p->n, home = at(&p->c, batch, i, j);
    double sum = 0;
    for (int k = 0; k < p->k; k++) sum += load_float(p->type, p->a.data, at(&p->a, batch, i, k)) * load_float(p->type, p->b.data, at(&p->b, batch, k, j));
    store_float(p->result, (void *)p->c.data, home, p->alpha * sum + (p->beta ? p->beta * load_float(p->result, p->c.data, home) : 0));
  }
}

static status check_matrix(const product *p, const matrix *x, element type, int rows, int columns) {
  REQUIRE(x->leading >= (x->transposed ? columns : rows), BAD_VALUE);
  return check_own_memory((uintptr_t)x->data, (at(x, p->batches - 1, rows - 1, columns - 1) + 1) * element_sizes[type]);
}

static _Atomic int products;

int standin_products(void) { return products; }

status multiply(blas *h, element type, element result, int m, int n, int k, int batches, const void *alpha, matrix a, matrix b, const void *beta, matrix c) {
  TRY(check_own(h, BLAS));
  REQUIRE(type <= BF16 && m > 0 && n > 0 && k > 0 && batches > 0, BAD_VALUE);
  REQUIRE(result == type || (result == F32 && element_sizes[type] == 2), BAD_VALUE);
  const element scalar = type == F64 ? F64 : F32;
  const product p = {type, result, m, n, k, batches, load_float(scalar, alpha, 0), load_float(scalar, beta, 0), a, b, c};
  TRY(check_matrix(&p, &a, type, m, k));
  TRY(check_matrix(&p, &b, type, k, n));
  TRY(check_matrix(&p, &c, result, m, n));
  products++;
  return enqueue(h->stream, run_product, &p, sizeof p);
}
