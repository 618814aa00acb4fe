/**
 * Returns a function that calls another only when its arguments differ from the last time, and otherwise repeats its
 * result. It keeps panels from being drawn again, and long series from being scanned again, for no change.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
function remembered(compute) {
  /** @type {{values: Arguments, result: Result} | null} */
  let last = null;
  return (...values) => {
    if (!last || last.values.some((value, i) => value !== values[i])) last = { values, result: compute(...values) };
    return last.result;
  };
}
