// Names that would be code, were they not kept as text.
stan.model "m)\"; #error \\" {
  stan.recipe {batch_size = 8}
  %0 = stan.input "frame" {shape = [1, 6, 6]}
  %1 = stan.conv "a\"; */ <b>$(x)" %0 {filters = 4, kernel = 3}
  %2 = stan.relu "class" %1
  %3 = stan.dropout "line\n#error\\" %2 {rate = 0.125}
  %4 = stan.dense "class" %3 {units = 5}
  %5 = stan.tanh "7" %4
  %6 = stan.dense "Class" %5 {units = 3}
  stan.output %6
}
