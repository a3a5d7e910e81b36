//! The tables as Rust source. The macros that they call are written by hand, beside each file.

use crate::choices::NAMED;
use crate::tables::{AnyOf, Tables};

pub fn file(owns: &str, lines: Vec<String>) -> String {
    let header = "//! `scripts/registry` writes this file from Khronos's registry. Do not edit it.";
    format!("//! {owns}\n//!\n{header}\n\n{}\n", lines.join("\n"))
}

/// As many items to a line as fit.
pub fn packed(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < 100) {
            Some(line) => *line += &format!(" {item}"),
            None => lines.push(format!("    {item}")),
        }
    }
    lines
}

pub fn features(tables: &Tables) -> String {
    let quoted = |names: &str| format!("{:?}", names.split(' ').collect::<Vec<_>>());
    let mut lines = vec!["with_features_of_our_own! {".to_string()];
    lines.extend(packed(NAMED.iter().map(|(it, names)| format!("{it} = {},", quoted(names)))));
    lines.push("    ;".into());
    lines.extend(tables.features.iter().map(|(it, name)| format!("    {it} = {name:?},")));
    lines.push("}".into());
    file("Vulkan's names for our own features, and then the features that follow its names.", lines)
}

pub fn declarations(tables: &Tables) -> String {
    let table = |name: &str, rows: Vec<(String, &AnyOf)>| {
        let (refused, taken): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.1.is_empty());
        let mut lines = vec![format!("{name}! {{")];
        lines.extend(taken.iter().map(|(name, any)| format!("    {name} => {},", any.join(" | "))));
        lines.push("    ;".into());
        lines.extend(packed(refused.iter().map(|(name, _)| format!("{name},"))));
        lines.push("}".into());
        lines
    };
    let capabilities = tables.capabilities.values().map(|(name, any)| (name.clone(), any));
    let extensions = tables.spirv_extensions.iter().map(|(name, any)| (name.clone(), any));
    let lines = [
        table("capabilities", capabilities.collect()),
        vec![String::new()],
        table("extensions", extensions.collect()),
    ];
    let owns = "SPIR-V's declarations with the features that allow each, and then those refused.";
    file(owns, lines.concat())
}

pub fn vulkan(tables: &Tables) -> String {
    let mut lines = vec!["extensions! {".to_string()];
    for row in &tables.extensions {
        let since = row.core_minor.map(|minor| format!(" since {minor}")).unwrap_or_default();
        let feature = row.feature.as_ref().map(|it| format!(" => {it}")).unwrap_or_default();
        lines.push(format!("    {} = c{:?}{since}{feature};", row.variant, row.name));
    }
    lines.extend(["}", "", "structures! {"].map(String::from));
    for row in &tables.structures {
        let extension = row.extension.as_ref().map(|it| format!(" if {it}")).unwrap_or_default();
        lines.push(format!("    // {}", row.name));
        let members = row.members.iter().map(|(position, it)| format!("{position}: {it},"));
        let opening = format!("{}{extension} {{", row.type_number);
        lines.extend(packed([opening].into_iter().chain(members).chain(["}".into()])));
    }
    lines.push("}".into());
    file(
        "The device extensions to enable, and where each feature is in Vulkan's structures.",
        lines,
    )
}
