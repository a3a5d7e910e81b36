// For IREE: a product of matrices, and then the sum of each of its rows.
func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> (tensor<2x4xf32>, tensor<2xf32>) {
  %no_product = arith.constant dense<0.0> : tensor<2x4xf32>
  %product = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>)
                           outs(%no_product : tensor<2x4xf32>) -> tensor<2x4xf32>
  %no_sums = arith.constant dense<0.0> : tensor<2xf32>
  %sums = linalg.reduce { arith.addf } ins(%product : tensor<2x4xf32>)
                                       outs(%no_sums : tensor<2xf32>) dimensions = [1]
  return %product, %sums : tensor<2x4xf32>, tensor<2xf32>
}
