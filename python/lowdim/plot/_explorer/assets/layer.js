// A deck.gl layer of WebGL point or line primitives. ScatterplotLayer draws an instanced quad for
// each sample, which is 13 times slower without a GPU.

const VERTEX_SHADER = `#version 300 es
in vec3 positions;
in vec4 colors;
out vec4 color;
out float diameter;
void main() {
  gl_Position = project_position_to_clipspace(positions, vec3(0.0), vec3(0.0));
  diameter = primitive.diameter * project.devicePixelRatio;
  gl_PointSize = diameter + 1.0;
  color = colors;
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec4 color;
in float diameter;
out vec4 fragmentColor;
void main() {
  fragmentColor = color;
#ifdef POINTS
  float radius = length(gl_PointCoord - 0.5) * (diameter + 1.0);
  fragmentColor.a *= clamp(0.5 * diameter + 0.5 - radius, 0.0, 1.0);
#endif
}`;

const PRIMITIVE_UNIFORMS = {
  name: "primitive",
  vs: "layout(std140) uniform primitiveUniforms { float diameter; } primitive;",
  uniformTypes: { diameter: "f32" },
};

/** Returns the class, whose base does not exist until the library is loaded. */
export function definePrimitiveLayer() {
  return class extends deck.Layer {
    static layerName = "PrimitiveLayer";
    static defaultProps = { topology: "point-list", diameter: 1 };

    initializeState() {
      const { topology } = this.props;
      const attributes = this.getAttributeManager();
      attributes.add({
        positions: { size: 3, accessor: "getPosition" },
        colors: { size: 4, type: "unorm8", accessor: "getColor" },
      });
      this.state.model = new luma.Model(this.context.device, {
        ...this.getShaders({
          vs: VERTEX_SHADER,
          fs: FRAGMENT_SHADER,
          defines: topology === "point-list" ? { POINTS: true } : {},
          modules: [deck.project32, PRIMITIVE_UNIFORMS],
        }),
        bufferLayout: attributes.getBufferLayouts({ isInstanced: false }),
        isInstanced: false,
        topology,
      });
    }

    draw() {
      const { model } = this.state;
      model.shaderInputs.setProps({ primitive: { diameter: this.props.diameter } });
      model.setVertexCount(this.props.data.length);
      model.draw(this.context.renderPass);
    }
  };
}
