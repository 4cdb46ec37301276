# Turns mlir-tblgen's op documentation, INPUT, into a page for people who write
# models, OUTPUT, by leaving out what concerns only C++.

file(READ "${INPUT}" text)
string(REGEX REPLACE "<!--[^\n]*-->\n+" "" text "${text}")
string(REGEX REPLACE "### (`[^`]*`) [^\n]*" "## \\1" text "${text}")
string(REGEX REPLACE "\n(Traits|Interfaces|Effects): [^\n]*\n" "" text "${text}")
string(REGEX REPLACE "\nSyntax:\n+```[^`]*(`[^`\n]+`[^`]*)*```\n" "" text "${text}")
string(REGEX REPLACE "#### Results:\n\n(\\|[^\n]*\n)+" "" text "${text}")
string(REGEX REPLACE "#### [A-Za-z]+:\n\n" "" text "${text}")
string(REGEX REPLACE "<th>MLIR Type</th>|<td>::[^<]*</td>" "" text "${text}")
string(REGEX REPLACE "\n\n\n+" "\n\n" text "${text}")
string(STRIP "${text}" text)

file(WRITE "${OUTPUT}" "\
<!-- Generated from ModelOps.td by: cmake --build build --target update-op-reference -->

# Ops

The ops of a model file. [models.md](models.md) describes the file as a whole.

${text}
")
