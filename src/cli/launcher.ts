#!/usr/bin/env node
import { loadProgram } from "../common/program.js";

await loadProgram(import.meta.url).runCommand(process.argv);
