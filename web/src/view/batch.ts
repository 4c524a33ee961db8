// @ts-types="@types/three"
import * as THREE from "three";
import { ROW } from "./shaders.ts";

export type Uniforms = Record<string, THREE.IUniform>;

/** Any number of quads in one draw call. Unlike instancing, this is quick without a GPU too. */
export class Batch {
  readonly mesh: THREE.Mesh<THREE.BufferGeometry, THREE.ShaderMaterial>;
  #texture?: THREE.DataTexture;
  #data = new Float32Array();

  constructor(readonly shader: { vertex: string; fragment: string }, shared: Uniforms) {
    const declared = (shader.vertex + shader.fragment).matchAll(/^uniform .*?(\w+)(\[\d+])?;/gm);
    const own = [...declared].map(([, name]) => [name, { value: 0 }]);
    this.mesh = new THREE.Mesh(
      new THREE.BufferGeometry(),
      new THREE.ShaderMaterial({
        glslVersion: THREE.GLSL3,
        vertexShader: shader.vertex,
        fragmentShader: shader.fragment,
        uniforms: { ...Object.fromEntries(own), ...shared },
        transparent: true,
        depthTest: false,
        side: THREE.DoubleSide,
        forceSinglePass: true,
        blending: THREE.CustomBlending,
        blendSrc: THREE.OneFactor,
        blendDst: THREE.OneMinusSrcAlphaFactor,
        blendSrcAlpha: THREE.ZeroFactor,
        blendDstAlpha: THREE.OneFactor,
      }),
    );
    this.mesh.frustumCulled = false;
  }

  /** Room for `count` items of eight numbers, which the next render uploads. */
  items(count: number, quads = count): Float32Array {
    const rows = Math.ceil(2 * (count + 1) / ROW);
    if (!this.#texture || rows > this.#texture.image.height) {
      const height = Math.ceil(1.2 * rows);
      this.#texture?.dispose();
      this.#data = new Float32Array(4 * ROW * height);
      this.#texture = new THREE.DataTexture(
        this.#data,
        ROW,
        height,
        THREE.RGBAFormat,
        THREE.FloatType,
      );
      this.set({ items: this.#texture });
    }
    this.#texture.needsUpdate = true;
    this.mesh.geometry.setDrawRange(0, 6 * quads);
    return this.#data;
  }

  set(values: Record<string, unknown>): void {
    const { uniforms } = this.mesh.material;
    for (const name in values) if (name in uniforms) uniforms[name].value = values[name];
  }

  dispose(): void {
    this.mesh.removeFromParent();
    this.#texture?.dispose();
    this.mesh.geometry.dispose();
    this.mesh.material.dispose();
  }
}
