//! The tables of the simulator's driver: what each version requires, the extensions that it may
//! offer, their commands, and the layout of their features and properties.

use crate::Result;
use crate::emit::{file, packed};
use crate::registry::{Registry, below, name, text_of};
use crate::tables::Tables;
use roxmltree::{Document, Node};
use std::collections::{BTreeMap, BTreeSet};

type Element<'a> = Node<'a, 'a>;

const VERSIONS: [&str; 4] = ["1.0", "1.1", "1.2", "1.3"];

/// What the driver has besides the extensions that the Vulkan backend knows.
const ADDED: &str = "VK_KHR_maintenance1 VK_KHR_maintenance2 VK_KHR_maintenance3 VK_KHR_bind_memory2 \
    VK_KHR_get_memory_requirements2 VK_KHR_dedicated_allocation VK_KHR_descriptor_update_template \
    VK_KHR_external_memory VK_KHR_relaxed_block_layout VK_KHR_image_format_list \
    VK_EXT_host_query_reset VK_KHR_synchronization2 VK_KHR_copy_commands2 \
    VK_KHR_format_feature_flags2 VK_EXT_private_data VK_EXT_pipeline_creation_cache_control \
    VK_EXT_inline_uniform_block VK_KHR_swapchain";

/// The device's time is virtual, it is no subset, and NVIDIA's first matrices share a feature's name
/// with Khronos's.
const LEFT_OUT: [&str; 3] =
    ["calibrated_timestamps", "portability_subset", "NV_cooperative_matrix"];

pub fn tables<'a>(
    document: &'a Document<'a>,
    registry: &Registry<'a>,
    tables: &Tables,
) -> Result<String> {
    let root = document.root_element();
    let top = |tag| root.children().filter(move |it| it.has_tag_name(tag));
    let known = tables.extensions.iter().map(|row| &*row.name).chain(ADDED.split(' '));
    let wanted: BTreeSet<_> =
        known.filter(|it| !LEFT_OUT.iter().any(|end| it.ends_with(end))).collect();
    let extensions: Vec<_> =
        below(root, "extension").filter(|it| wanted.contains(name(*it))).collect();
    let versions = VERSIONS.map(|number| -> Vec<_> {
        let is_part = |it: &Element<'_>| it.attribute("number") == Some(number) && is_vulkan(*it);
        top("feature").filter(is_part).collect()
    });

    let mut lines = vec!["versions! {".to_string()];
    for parts in &versions {
        let blocks = parts.iter().flat_map(|&part| below(part, "require"));
        let features =
            blocks.filter(|it| !it.has_attribute("depends")).flat_map(|it| below(it, "feature"));
        lines.extend(block("", features.map(name).collect::<BTreeSet<_>>()));
    }

    lines.extend(["}", "", "extensions! {"].map(String::from));
    for &element in &extensions {
        let extension = registry.extension(name(element)).ok_or(name(element))?;
        let revision = below(element, "enum").find(|it| name(*it).ends_with("_SPEC_VERSION"));
        let revision = revision.and_then(|it| it.attribute("value")).ok_or(name(element))?;
        let since = extension.core_minor().map(|it| format!(" since {it}")).unwrap_or_default();
        let features = registry.features_of(extension).map(|it| it.members).unwrap_or_default();
        lines.extend(block(&format!("{} = {revision}{since} ", name(element)), features));
    }

    let providers = versions.iter().zip(VERSIONS).map(|(parts, number)| (number, parts.clone()));
    let providers: Vec<_> =
        providers.chain(extensions.iter().map(|&it| (name(it), vec![it]))).collect();
    let on_devices = device_commands(top("commands").flat_map(|it| it.children()));
    lines.extend(["}", "", "commands! {"].map(String::from));
    for (provider, parts) in &providers {
        let commands: BTreeSet<_> =
            required(parts, "command").filter(|it| on_devices.contains(it)).collect();
        if !commands.is_empty() {
            lines.extend(block(&format!("{provider:?} "), commands));
        }
    }

    let mut structures = BTreeMap::new();
    for type_name in providers.iter().flat_map(|(_, parts)| required(parts, "type")) {
        let Some(structure) = registry.structure(type_name) else { continue };
        let element = registry.definition(&structure);
        let extended = element.attribute("structextends").unwrap_or_default();
        if ["VkPhysicalDeviceFeatures2", "VkPhysicalDeviceProperties2"]
            .iter()
            .any(|it| extended.contains(it))
            || structure.name == "VkPhysicalDeviceFeatures"
        {
            structures.insert(registry.type_number(&structure)?, element);
        } else if structure.name == "VkPhysicalDeviceLimits" {
            structures.insert(-1, element);
        }
    }
    lines.extend(["}", "", "structures! {"].map(String::from));
    for (number, element) in structures {
        lines.push(format!("    // {}", name(element)));
        lines.extend(block(&format!("{number} "), members(root, element)?));
    }

    lines.extend(["}", "", "formats! {"].map(String::from));
    let numbers =
        top("enums").filter(|it| name(*it) == "VkFormat").flat_map(|it| below(it, "enum"));
    lines.extend(packed(numbers.filter_map(|it| {
        Some(format!("{} = {},", format_name(name(it))?, it.attribute("value")?))
    })));
    lines.push("}".into());
    Ok(file("Vulkan's versions, extensions, commands, structures and formats.", lines))
}

fn block(head: &str, items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let items = items.into_iter().map(|it| it.to_string());
    packed([format!("{head}{{")].into_iter().chain(items).chain(["}".into()]))
}

fn is_vulkan(element: Element<'_>) -> bool {
    element.attribute("api").is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
}

fn required<'a>(parts: &[Element<'a>], tag: &'a str) -> impl Iterator<Item = &'a str> {
    let blocks = parts.iter().flat_map(|&part| below(part, "require")).filter(|it| is_vulkan(*it));
    blocks.flat_map(move |it| below(it, tag)).map(name)
}

/// The commands, and their aliases, whose first argument belongs to a device.
fn device_commands<'a>(commands: impl Iterator<Item = Element<'a>> + Clone) -> BTreeSet<&'a str> {
    let first_type = |it| text_of(below(it, "param").next()?, "type");
    let own = commands
        .clone()
        .filter(|&it| matches!(first_type(it), Some("VkDevice" | "VkQueue" | "VkCommandBuffer")));
    let own: BTreeSet<_> = own.filter_map(|it| text_of(it, "name")).collect();
    let aliases = commands.filter(|it| it.attribute("alias").is_some_and(|to| own.contains(to)));
    aliases.map(name).chain(own.iter().copied()).collect()
}

/// The members after the header, with the Rust type before each run of them.
fn members<'a>(root: Element<'a>, structure: Element<'a>) -> Result<Vec<String>> {
    let (mut words, mut last) = (Vec::new(), String::new());
    for member in below(structure, "member").filter(|it| is_vulkan(*it)) {
        let [kind, field] = ["type", "name"].map(|tag| text_of(member, tag).unwrap_or_default());
        let element = match kind {
            _ if matches!(field, "sType" | "pNext") => continue,
            "char" | "uint8_t" => "u8",
            "uint64_t" | "VkDeviceSize" => "u64",
            "size_t" => "usize",
            "VkExtent2D" => "[u32; 2]",
            "uint32_t"
            | "int32_t"
            | "float"
            | "VkBool32"
            | "VkConformanceVersion"
            | "VkDriverId" => "u32",
            _ if ["Flags", "Behavior", "Independence"].iter().any(|end| kind.ends_with(end)) => {
                "u32"
            }
            _ => return Err(format!("the size of {kind} is unknown").into()),
        };
        let length = match text_of(member, "enum") {
            Some(constant) => below(root, "enum")
                .find(|it| name(*it) == constant)
                .and_then(|it| it.attribute("value")),
            None => member
                .children()
                .filter(Node::is_text)
                .find_map(|it| it.text()?.trim().strip_prefix('[')?.strip_suffix(']')),
        };
        let rust = length.map_or(element.into(), |length| format!("[{element}; {length}]"));
        if rust != last {
            words.push(format!("({rust})"));
            last = rust;
        }
        words.push(field.into());
    }
    Ok(words)
}

/// `VK_FORMAT_R16G16_SFLOAT` gives `Rg16Float`, which is how `Format` spells it.
fn format_name(vulkan: &str) -> Option<String> {
    let (channels, numeric) = vulkan.strip_prefix("VK_FORMAT_")?.split_once('_')?;
    let numerics = [
        ("UNORM", "Unorm"),
        ("SNORM", "Snorm"),
        ("UINT", "Uint"),
        ("SINT", "Sint"),
        ("SFLOAT", "Float"),
    ];
    let (_, numeric) = numerics.into_iter().find(|it| it.0 == numeric)?;
    let mut shapes =
        ["R", "Rg", "Rgba"].into_iter().flat_map(|letters| [8, 16, 32].map(|bits| (letters, bits)));
    let (letters, bits) = shapes.find(|(letters, bits)| {
        letters.to_uppercase().chars().map(|letter| format!("{letter}{bits}")).collect::<String>()
            == channels
    })?;
    Some(format!("{letters}{bits}{numeric}"))
}
