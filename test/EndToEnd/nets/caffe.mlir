// What only Caffe's nets ask for, and an LRN window wider than its channels.
stan.model "caffe" {
  stan.recipe {batch_size = 4, optimizer = "caffe-sgd"}
  %x = stan.input {shape = [2, 3, 2]}
  %conv = stan.conv %x {filters = 30, kernel = 2, bias = false}
  %bn = stan.batch_norm %conv {debias = true, weight = false, bias = false}
  %wide = stan.lrn %bn {size = 61, alpha = 2}
  %fc = stan.dense %wide {units = 3, bias = false}
  %logits = stan.batch_norm %fc {debias = true, use_batch = true}
  stan.output %logits
}
