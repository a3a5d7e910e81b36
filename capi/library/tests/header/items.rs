//! Rust items as C. Anything named `tg_*` or `TG_*` is part of the header, or else this panics.

use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Expr, FnArg, GenericArgument, Ident, Item, Lit, Meta, Pat, Path};
use syn::{PathArguments, ReturnType, Token, Type};
use tidegate::{Format, ScalarType};

const COLUMNS: usize = 104;

fn lines_of(attributes: &[Attribute]) -> Vec<String> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(value(&doc.value).trim().into()),
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

fn comment(lines: &[String], indent: &str) -> String {
    let lines = lines.iter().filter(|line| !line.is_empty());
    lines.map(|line| format!("{indent}// {line}\n")).collect()
}

fn value(expression: &Expr) -> String {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => text.value(),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => {
            number.to_string().replace('_', "")
        }
        Expr::Unary(negative) => format!("-{}", value(&negative.expr)),
        _ => panic!("a value in the header must be a literal"),
    }
}

fn name_of(path: &Path) -> String {
    path.segments.last().unwrap().ident.to_string()
}

/// Declares `name` as a `ty`.
fn declare(ty: &Type, name: &str) -> String {
    match ty {
        Type::Array(array) => declare(&array.elem, &format!("{name}[{}]", value(&array.len))),
        Type::Ptr(pointer) => match (&*pointer.elem, &pointer.const_token) {
            (to, None) => declare(to, &format!("*{name}")),
            (to @ Type::Ptr(_), Some(_)) => declare(to, &format!("const *{name}")),
            (to, Some(_)) => format!("const {}", declare(to, &format!("*{name}"))),
        },
        Type::Path(ty) => match &*name_of(&ty.path) {
            "Option" => function_pointer(&ty.path, name),
            "Anywhere" | "Waiting" => format!("tg_context {name}"),
            "usize" => format!("size_t {name}"),
            "i32" => format!("int32_t {name}"),
            unsigned @ ("u16" | "u32" | "u64") => format!("uint{}_t {name}", &unsigned[1..]),
            c @ ("c_char" | "c_void") => format!("{} {name}", &c[2..]),
            ours if ours.starts_with("tg_") => format!("{ours} {name}"),
            other => panic!("C has no type for {other}"),
        },
        _ => panic!("C has no type for {name}"),
    }
}

fn function_pointer(option: &Path, name: &str) -> String {
    if let PathArguments::AngleBracketed(inner) = &option.segments[0].arguments
        && let GenericArgument::Type(Type::BareFn(function)) = &inner.args[0]
    {
        let inputs = function.inputs.iter();
        let inputs = inputs.map(|it| declare(&it.ty, &it.name.as_ref().unwrap().0.to_string()));
        return signature(&format!("(*{name})"), inputs.collect(), &function.output);
    }
    panic!("{name} is no function pointer")
}

fn signature(name: &str, inputs: Vec<String>, output: &ReturnType) -> String {
    let mut text = match output {
        ReturnType::Default => format!("void {name}("),
        ReturnType::Type(_, ty) => declare(ty, name) + "(",
    };
    let indent = text.len();
    for (index, input) in inputs.iter().enumerate() {
        let column = text.lines().last().unwrap().len();
        match index {
            0 => {}
            _ if column + input.len() + 4 > COLUMNS => text += &format!(",\n{:indent$}", ""),
            _ => text += ", ",
        }
        text += input;
    }
    text + if inputs.is_empty() { "void)" } else { ")" }
}

/// A call's statement on threads follows from the type of its context, which also enforces it.
fn call(function: &syn::ItemFn) -> String {
    let (name, mut lines) = (function.sig.ident.to_string(), lines_of(&function.attrs));
    let mut inputs = Vec::new();
    for input in &function.sig.inputs {
        let FnArg::Typed(input) = input else { panic!("{name} is a method") };
        let Pat::Ident(argument) = &*input.pat else { panic!("{name} has a pattern") };
        inputs.push(declare(&input.ty, &argument.ident.to_string()));
        match &*input.ty {
            Type::Path(ty) if ty.path.is_ident("Waiting") => lines.push("Threads: any.".into()),
            Type::Path(ty) if ty.path.is_ident("Anywhere") => {
                lines.push("Threads: any, and handlers.".into());
            }
            _ => {}
        }
    }
    assert!(lines.iter().any(|it| it.starts_with("Threads: ")), "{name} says nothing of threads");
    let declaration = signature(&name, inputs, &function.sig.output);
    let located = name.strip_suffix("_at");
    let located =
        located.map(|short| format!("#define {short}(...) {name}(TG_HERE, __VA_ARGS__)\n"));
    format!("\n{}{declaration};\n{}", comment(&lines, ""), located.unwrap_or_default())
}

fn structure(item: &syn::ItemStruct) -> String {
    let (name, about) = (&item.ident, comment(&lines_of(&item.attrs), ""));
    assert!(item.attrs.iter().any(|it| it.path().is_ident("repr")), "{name} needs repr(C)");
    let declared = |it: &syn::Field| declare(&it.ty, &it.ident.as_ref().unwrap().to_string());
    if let [only] = item.fields.iter().collect::<Vec<_>>()[..] {
        return format!("\n{about}typedef struct {name} {{ {}; }} {name};\n", declared(only));
    }
    let field = |it| format!("    {};{}\n", declared(it), beside(&it.attrs));
    let fields: String = item.fields.iter().map(field).collect();
    format!("\n{about}typedef struct {name} {{\n{fields}}} {name};\n")
}

fn beside(attributes: &[Attribute]) -> String {
    let lines = lines_of(attributes);
    if lines.is_empty() { String::new() } else { format!(" // {}", lines.join(" ")) }
}

/// `Rgba8Unorm` as `RGBA8_UNORM`.
fn shouted(name: &str) -> String {
    let letter = |(at, it): (usize, char)| match at > 0 && it.is_uppercase() {
        true => format!("_{it}"),
        false => it.to_uppercase().to_string(),
    };
    name.char_indices().map(letter).collect()
}

/// The constants of the type `name`, each on a line.
fn constants(name: &Ident, items: &[Item]) -> String {
    let line = |prefix, (number, name)| format!("    TG_{prefix}_{} = {number},\n", shouted(name));
    if name == "tg_format" {
        (1..).zip(Format::ALL.iter().map(|it| it.name())).map(|it| line("FORMAT", it)).collect()
    } else if name == "tg_scalar" {
        (0..).zip(ScalarType::ALL.iter().map(|it| it.name())).map(|it| line("SCALAR", it)).collect()
    } else {
        let own = |item: &Item| match item {
            Item::Const(it) if matches!(&*it.ty, Type::Path(ty) if ty.path.is_ident(name)) => {
                Some(format!("    {} = {},{}\n", it.ident, value(&it.expr), beside(&it.attrs)))
            }
            _ => None,
        };
        items.iter().filter_map(own).collect()
    }
}

fn item(it: &Item, all: &[Item]) -> String {
    let is_ours = |name: &Ident| name.to_string().to_lowercase().starts_with("tg_");
    match it {
        Item::Fn(function) if is_ours(&function.sig.ident) => call(function),
        Item::Struct(it) if is_ours(&it.ident) => structure(it),
        // An enumeration's own size depends on the compiler's flags, so its type is an integer.
        Item::Type(it) if is_ours(&it.ident) => {
            let (about, own) = (comment(&lines_of(&it.attrs), ""), constants(&it.ident, all));
            let own = if own.is_empty() { own } else { format!("enum {{\n{own}}};\n") };
            format!("\n{about}typedef {};\n{own}", declare(&it.ty, &it.ident.to_string()))
        }
        Item::Const(it) if is_ours(&it.ident) && !declare(&it.ty, "").starts_with("tg_") => {
            let about = comment(&lines_of(&it.attrs), "");
            format!("\n{about}#define {} ({})\n", it.ident, value(&it.expr))
        }
        Item::Macro(it) if it.mac.path.is_ident("calls") => {
            let after_name = |input: ParseStream| {
                input.parse::<Ident>().and_then(|_| input.parse::<Token![,]>())?;
                input.parse_terminated(Item::parse, Token![,])
            };
            let calls = after_name.parse2(it.mac.tokens.clone()).unwrap();
            calls.iter().map(|it| item(it, all)).collect()
        }
        _ => String::new(),
    }
}

/// A file's first line is its title.
pub fn section(file: &syn::File) -> String {
    let about = lines_of(&file.attrs);
    let title = format!("\n// {:-<1$}\n", format!("-- {} ", about[0]), COLUMNS - 3);
    let items: String = file.items.iter().map(|it| item(it, &file.items)).collect();
    title + &comment(&about[1..], "") + &items
}
