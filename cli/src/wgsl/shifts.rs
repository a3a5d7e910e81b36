//! WGSL takes a shift's count modulo the width. SPIR-V leaves a larger count undefined, and naga
//! passes it on as it is, so it is masked here.

use spirv::Op;
use std::collections::BTreeMap;

const HEADER_WORDS: usize = 5;
/// The word of the header that holds the first unused id.
const BOUND: usize = 3;

/// The bits, the signedness and the number of components of an integer type.
type Shape = [u32; 3];

fn emit(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

/// `module` is one that naga wrote, so it is well formed, and its counts are of 32 unsigned bits.
pub fn mask_counts(module: &[u32]) -> Vec<u32> {
    let (header, mut rest) = module.split_at(HEADER_WORDS);
    let (mut globals, mut code, mut bound) = (header.to_vec(), Vec::new(), header[BOUND]);
    let (mut shapes, mut types) = (BTreeMap::<u32, Shape>::new(), BTreeMap::new());
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at(*first as usize >> 16);
        let op = Op::from_u32(first & 0xffff);
        let declared = match (op, &instruction[1..]) {
            (Some(Op::TypeInt), &[id, bits, signed]) => Some((id, [bits, signed, 1])),
            (Some(Op::TypeVector), &[id, part, count]) => {
                shapes.get(&part).map(|&[bits, signed, _]| (id, [bits, signed, count]))
            }
            _ => None,
        };
        shapes.extend(declared);
        types.extend(declared.map(|(id, shape)| (shape, id)));
        if let Some(op @ (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)) =
            op
            && let [_, ty, result, base, count] = *instruction
            && let Some(&[bits, _, parts]) = shapes.get(&ty)
            && let Some((&word, &count_type)) =
                types.get(&[32, 0, 1]).zip(types.get(&[32, 0, parts]))
        {
            let [part, vector, masked] = [0, 1, 2].map(|next| bound + next);
            bound += 3;
            emit(&mut globals, Op::Constant, &[word, part, bits - 1]);
            if parts > 1 {
                let operands = [vec![count_type, vector], vec![part; parts as usize]].concat();
                emit(&mut globals, Op::ConstantComposite, &operands);
            }
            let mask = if parts > 1 { vector } else { part };
            emit(&mut code, Op::BitwiseAnd, &[count_type, masked, count, mask]);
            emit(&mut code, op, &[ty, result, base, masked]);
        } else if code.is_empty() && op != Some(Op::Function) {
            globals.extend(instruction);
        } else {
            code.extend(instruction);
        }
    }
    globals[BOUND] = bound;
    [globals, code].concat()
}
