// Run by Deno, in a folder that holds Pyodide and the packages. Only Pyodide writes its bytecode.
import { loadPyodide } from "./pyodide.mjs";

// The columns of a traceback would be an eighth of the bytecode.
const env = { PYDANTIC_DISABLE_PLUGINS: "1", PYTHONHASHSEED: "0", PYTHONNODEBUGRANGES: "1" };
const python = await loadPyodide({ env, lockFileContents: JSON.parse(Deno.args[0]) });
python.FS.writeFile("/packages", Deno.readFileSync("packages"));
python.runPython(Deno.readTextFileSync("bytecode.py"));
for (const name of ["first", "rest"]) Deno.writeFileSync(name, python.FS.readFile(`/${name}`));
