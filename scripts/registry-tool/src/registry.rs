//! What `vk.xml` says about extensions, feature structures and SPIR-V, without any choice of ours.

use crate::Result;
use roxmltree::{Document, Node};
use std::collections::HashMap;

type Element<'a> = Node<'a, 'a>;

pub struct Registry<'a> {
    types: HashMap<&'a str, Element<'a>>,
    enums: HashMap<&'a str, Element<'a>>,
    /// The device extensions of Vulkan proper.
    pub extensions: Vec<Extension<'a>>,
    pub capabilities: Vec<Element<'a>>,
    pub spirv_extensions: Vec<Element<'a>>,
}

#[derive(Clone, Copy)]
pub struct Extension<'a>(Element<'a>);

/// A structure of `VkBool32`s.
pub struct Structure<'a> {
    pub name: &'a str,
    pub members: Vec<&'a str>,
    type_name: &'a str,
}

pub fn name<'a>(element: Element<'a>) -> &'a str {
    element.attribute("name").unwrap_or_default()
}

pub fn below<'a>(parent: Element<'a>, tag: &'a str) -> impl Iterator<Item = Element<'a>> {
    parent.descendants().filter(move |node| node.has_tag_name(tag))
}

pub fn text_of<'a>(parent: Element<'a>, tag: &'a str) -> Option<&'a str> {
    below(parent, tag).next()?.text()
}

/// The x of `VK_VERSION_1_x`.
pub fn minor(version: &str) -> Option<u32> {
    version.strip_prefix("VK_VERSION_1_")?.parse().ok()
}

impl<'a> Registry<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        let all = |tag| below(document.root_element(), tag);
        let is_for_devices = |it: &Element<'_>| {
            let mut apis = it.attribute("supported").unwrap_or_default().split(',');
            it.attribute("type") == Some("device") && apis.any(|api| api == "vulkan")
        };
        let types = all("type").filter(|it| it.attribute("category") == Some("struct"));
        let enums = all("enum").filter(|it| it.has_attribute("value") | it.has_attribute("offset"));
        Self {
            types: types.map(|it| (name(it), it)).collect(),
            enums: enums.map(|it| (name(it), it)).collect(),
            extensions: all("extension").filter(is_for_devices).map(Extension).collect(),
            capabilities: all("spirvcapability").collect(),
            spirv_extensions: all("spirvextension").collect(),
        }
    }

    pub fn extension(&self, wanted: &str) -> Option<Extension<'a>> {
        self.extensions.iter().copied().find(|extension| extension.name() == wanted)
    }

    /// The features in the structure that has this name or alias.
    pub fn structure(&self, wanted: &str) -> Option<Structure<'a>> {
        let element = *self.types.get(wanted)?;
        if let Some(target) = element.attribute("alias") {
            return self.structure(target);
        }
        let members = || below(element, "member");
        let flags = members().filter(|&member| text_of(member, "type") == Some("VkBool32"));
        // The first features of all have no header, except within `VkPhysicalDeviceFeatures2`.
        let type_name = members().find_map(|member| member.attribute("values"));
        Some(Structure {
            name: name(element),
            members: flags.filter_map(|member| text_of(member, "name")).collect(),
            type_name: type_name.unwrap_or("VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2"),
        })
    }

    pub fn definition(&self, structure: &Structure<'_>) -> Element<'a> {
        self.types[structure.name]
    }

    /// The feature structure that an extension adds, unless a later extension has taken it over.
    pub fn features_of(&self, extension: Extension<'a>) -> Option<Structure<'a>> {
        if extension.0.attribute("promotedto").is_some_and(|to| minor(to).is_none()) {
            return None;
        }
        below(extension.0, "type").filter_map(|it| self.structure(name(it))).find(|structure| {
            let extends = self.types[structure.name].attribute("structextends");
            extends.is_some_and(|list| list.contains("VkPhysicalDeviceFeatures2"))
        })
    }

    /// The structure's `VkStructureType`.
    pub fn type_number(&self, structure: &Structure<'_>) -> Result<i32> {
        let element = *self.enums.get(structure.type_name).ok_or(structure.type_name)?;
        if let Some(value) = element.attribute("value") {
            return Ok(value.parse()?);
        }
        let parent = || element.ancestors().find_map(|it| it.attribute("number"));
        let extension = element.attribute("extnumber").or_else(parent).ok_or(structure.name)?;
        let offset: i32 = element.attribute("offset").ok_or(structure.name)?.parse()?;
        Ok(1_000_000_000 + (extension.parse::<i32>()? - 1) * 1000 + offset)
    }

    /// Whether the extension's dependencies are met by Vulkan 1.1 and those that `is_enabled`.
    pub fn can_enable(&self, extension: Extension<'_>, is_enabled: &dyn Fn(&str) -> bool) -> bool {
        let is_met = |name: &str| match self.extension(name) {
            Some(other) => is_enabled(name) || other.core_minor() == Some(1),
            // A version, or an instance extension: those that matter here are in Vulkan 1.1.
            None => minor(name).is_none_or(|minor| minor <= 1),
        };
        extension.0.attribute("depends").is_none_or(|mut rest| evaluate(&mut rest, &is_met))
    }
}

/// Reads names joined by `+` (and) and `,` (or), from the left, up to a closing parenthesis.
fn evaluate(rest: &mut &str, is_met: &dyn Fn(&str) -> bool) -> bool {
    let (mut value, mut is_and) = (true, true);
    loop {
        let term = if let Some(inner) = rest.strip_prefix('(') {
            *rest = inner;
            evaluate(rest, is_met)
        } else {
            let name;
            (name, *rest) = rest.split_at(rest.find(['+', ',', ')']).unwrap_or(rest.len()));
            is_met(name)
        };
        value = if is_and { value && term } else { value || term };
        let mut letters = rest.chars();
        let joint = letters.next();
        *rest = letters.as_str();
        match joint {
            Some('+' | ',') => is_and = joint == Some('+'),
            _ => return value,
        }
    }
}

impl<'a> Extension<'a> {
    pub fn name(self) -> &'a str {
        name(self.0)
    }

    /// The Vulkan 1.x that made it core.
    pub fn core_minor(self) -> Option<u32> {
        minor(self.0.attribute("promotedto")?)
    }
}
