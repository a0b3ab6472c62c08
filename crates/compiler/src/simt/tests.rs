//! The passes and their verifier on graphs that no C need describe.

use fastrand::Rng;
use ventus_isa::{Condition, IntOp};

use super::verify::{Census, Flaw, verify};
use super::{loops, structure};
use crate::ir::{Access, BlockId, Exit, Function, Graph, Instruction, Line, Op, Operand, Phi, Space};

/// A function with a block for each list of targets. Every branch is divergent, and `barriers` name the blocks that
/// have one. A block's number is its line.
fn graph_of(targets: &[&[BlockId]], barriers: &[BlockId]) -> Function {
    let mut function = Function { is_kernel: true, ..Function::default() };
    let lane = function.new_value();
    for (id, targets) in targets.iter().enumerate() {
        let operands = [Operand::Value(lane), Operand::Constant(id as u32)];
        let exit = match **targets {
            [] => Exit::Return(Vec::new()),
            [target] => Exit::Jump(target),
            [yes, no, ..] => Exit::Branch { condition: Condition::Ltu, operands, targets: [yes, no] },
        };
        function.new_block(exit, Line::default());
    }
    function.blocks[0].body.push(Instruction { op: Op::Lane, results: vec![lane], operands: Vec::new(), line: at(0) });
    for &block in barriers {
        append(&mut function, block, Op::Barrier, &[]);
    }
    function
}

fn at(block: BlockId) -> Line {
    Line { line: block as u32, ..Line::default() }
}

fn append(function: &mut Function, block: BlockId, op: Op, operands: &[Operand]) -> Operand {
    let result = function.new_value();
    let results = if op.is_pure() { vec![result] } else { Vec::new() };
    function.blocks[block].body.push(Instruction { op, results, operands: operands.to_vec(), line: at(block) });
    Operand::Value(result)
}

fn verdict(function: &Function) -> Result<(), Flaw> {
    verify(function, &Census::of(function, &Graph::new(function)))
}

#[test]
fn the_verifier_rejects_broken_graphs_and_the_passes_mend_them() {
    let early_return = graph_of(&[&[1, 2], &[3, 2], &[3], &[]], &[2]);
    let two_ways_out_of_a_loop = graph_of(&[&[1], &[3, 2], &[1, 4], &[4], &[]], &[3]);
    // Lanes that skip block 3 start the next round while the others wait there.
    let join_inside_a_loop = graph_of(&[&[1], &[2], &[3, 4], &[5, 4], &[1], &[]], &[1]);
    let two_entries = graph_of(&[&[1, 2], &[2], &[1, 3], &[]], &[3]);
    for (mut function, flaw) in [
        (early_return, Flaw::RunsApart(at(2))),
        (two_ways_out_of_a_loop, Flaw::RunsApart(at(3))),
        (join_inside_a_loop, Flaw::MixesRounds(at(1))),
        (two_entries, Flaw::Irreducible),
    ] {
        assert_eq!(verdict(&function), Err(flaw), "{function}");
        assert_eq!(structure(&mut function), Ok(()), "{function}");
    }
}

#[test]
fn the_verifier_accepts_operations_in_one_side_or_after_the_join() {
    assert_eq!(verdict(&graph_of(&[&[1, 2], &[3], &[3], &[]], &[1, 2, 3])), Ok(()));
    assert_eq!(verdict(&graph_of(&[&[1], &[1, 2], &[]], &[1, 2])), Ok(()));
}

#[test]
fn the_verifier_notices_an_operation_that_was_copied_or_has_left_its_loop() {
    let with_barriers = |barriers| graph_of(&[&[1], &[1, 2], &[]], barriers);
    let source = with_barriers(&[1]);
    let census = Census::of(&source, &Graph::new(&source));
    assert_eq!(verify(&with_barriers(&[1, 1]), &census), Err(Flaw::Moved));
    let mut moved = with_barriers(&[2]);
    moved.blocks[2].body[0].line = at(1);
    assert_eq!(verify(&moved, &census), Err(Flaw::Moved));
}

#[test]
fn malformed_functions_are_rejected_with_the_broken_rule() {
    let diamond = || graph_of(&[&[1, 2], &[3], &[3], &[]], &[]);
    let mut stranded = diamond();
    let one_sided = append(&mut stranded, 1, Op::Lane, &[]);
    append(&mut stranded, 3, Op::Spread, &[one_sided]);
    let mut short_phi = diamond();
    let result = short_phi.new_value();
    short_phi.blocks[3].phis.push(Phi { result, inputs: vec![(1, Operand::Constant(1))] });
    let mut made_twice = diamond();
    made_twice.blocks[1].body = made_twice.blocks[0].body.clone();
    for (function, words) in [
        (stranded, "b3 can use %1 before it is made"),
        (short_phi, "lacks one input for each predecessor"),
        (made_twice, "%0 is made twice"),
        (graph_of(&[&[2], &[2], &[]], &[]), "cannot be reached"),
        (graph_of(&[&[1, 2], &[], &[]], &[]), "several blocks return"),
    ] {
        assert!(function.verify().is_err_and(|rule| rule.contains(words)), "{words}: {function}");
    }
}

#[test]
fn a_function_prints_as_text() {
    let text = graph_of(&[&[1, 2], &[2], &[]], &[1]).to_string();
    let lines = ["function()", "b0:", "%0 = Lane()", "if Ltu(%0, 0) b1 else b2", "b1:", "Barrier()", "jump b2", "b2:"];
    assert!(text.lines().map(str::trim).eq(lines.into_iter().chain(["return()"])), "{text}");
}

#[test]
fn marks_part_two_loops_that_share_a_header() {
    // Block 1 repeats by itself, and block 3 ends the round of the loop with the barrier.
    let mut function = graph_of(&[&[1], &[1, 2], &[3, 4], &[1], &[]], &[2]);
    append(&mut function, 3, Op::EndRound(1), &[]);
    loops::make_reducible(&mut function);
    let graph = Graph::new(&function);
    assert_eq!((graph.nest[1].len(), graph.nest[2].len()), (2, 1), "{function}");
}

/// Any graph, whose blocks each mix a word, store it and branch on it. They also use words from far above.
fn random_function(random: &mut Rng, count: usize) -> Function {
    let mut targets = vec![vec![1]];
    for block in 1..count - 1 {
        let other = if random.bool() { random.usize(1..count) } else { random.usize(block..count) };
        let mut own = vec![block + 1, other];
        own.dedup();
        random.shuffle(&mut own);
        targets.push(own);
    }
    targets.push(Vec::new());
    let barriers: Vec<_> = (1..count).filter(|_| random.u8(..4) == 0).collect();
    let mut function = graph_of(&targets.iter().map(Vec::as_slice).collect::<Vec<_>>(), &barriers);
    let (graph, mut words) = (Graph::new(&function), vec![Operand::Value(0)]);
    for block in 1..count {
        if random.u8(..8) == 0 && !barriers.contains(&block) {
            append(&mut function, block, Op::EndRound(random.u32(1..3)), &[]);
        }
        let result = function.new_value();
        function.blocks[block].phis.push(Phi { result, inputs: Vec::new() });
        let above = words[graph.dominators.parent[graph.dominators.parent[block]]];
        let scaled =
            append(&mut function, block, Op::Int(IntOp::Mul), &[Operand::Value(result), random.u32(..).into()]);
        let shifted = append(&mut function, block, Op::Int(IntOp::Srl), &[scaled, 7.into()]);
        let word = append(&mut function, block, Op::Int(IntOp::Add), &[shifted, above]);
        append(&mut function, block, Op::Store(Access::word(Space::Global)), &[(block as u32).into(), 0.into(), word]);
        let bit = append(&mut function, block, Op::Int(IntOp::And), &[word, 1.into()]);
        if let Exit::Branch { operands, .. } = &mut function.blocks[block].exit {
            *operands = [bit, 1.into()];
        }
        words.push(word);
    }
    for block in 1..count {
        function.blocks[block].phis[0].inputs =
            graph.predecessors[block].iter().map(|&from| (from, words[from])).collect();
    }
    function
}

/// The first stores of one lane, each as its address and word.
fn stores_of(function: &Function, lane: u32) -> Vec<[u32; 2]> {
    let (mut values, mut stores) = (vec![None; function.value_count], Vec::new());
    let read = |values: &[Option<u32>], operand| match operand {
        Operand::Value(value) => values[value],
        Operand::Constant(constant) => Some(constant),
        Operand::Undefined => None,
    };
    let mut id = 0;
    while stores.len() < 200 {
        for Instruction { op, results, operands, .. } in &function.blocks[id].body {
            let words: Vec<_> =
                operands.iter().map(|&operand| read(&values, operand).expect("it is defined")).collect();
            match *op {
                Op::Lane => values[results[0]] = Some(lane),
                Op::Int(op) => values[results[0]] = Some(op.apply(words[0], words[1], 0)),
                Op::Store(_) => stores.push([words[0], words[2]]),
                _ => {}
            }
        }
        let next = match function.blocks[id].exit {
            Exit::Jump(target) => target,
            Exit::Branch { condition, operands, targets } => {
                let [a, b] = operands.map(|operand| read(&values, operand).expect("it is defined"));
                targets[usize::from(!condition.holds(a, b))]
            }
            Exit::Return(_) => break,
        };
        let phis = function.blocks[next].phis.iter();
        for (result, input) in phis.map(|phi| (phi.result, read(&values, phi.input_from(id)))).collect::<Vec<_>>() {
            values[result] = input;
        }
        id = next;
    }
    stores.truncate(200);
    stores
}

#[test]
fn any_graph_is_structured_and_each_lane_still_does_the_same() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let count = random.usize(3..if seed % 50 == 0 { 120 } else { 24 });
        let before = random_function(&mut random, count);
        let mut after = before.clone();
        assert_eq!(structure(&mut after), Ok(()), "seed {seed}: {before}");
        for lane in 0..8 {
            assert_eq!(stores_of(&after, lane), stores_of(&before, lane), "seed {seed}: {before}{after}");
        }
    }
}
